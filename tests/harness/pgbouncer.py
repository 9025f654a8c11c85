"""A real PgBouncer in transaction mode, on loopback."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness.commands import running
from tests.harness.programs import find_program, free_port

# Taking turns makes each transaction of a client meet another server connection.
CONFIG = """
[databases]
* = host=127.0.0.1 port={postgres}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
server_round_robin = 1
"""


@contextmanager
def pgbouncer(postgres_port):
    """Give its port."""
    program, port = (
        find_program("pgbouncer", "/usr/sbin/pgbouncer", package="pgbouncer"),
        free_port(),
    )
    user = ["--user=postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="agentconsole-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"postgres" ""\n')
        (folder / "ini").write_text(CONFIG.format(postgres=postgres_port, port=port))
        with running(program, *user, "ini", cwd=folder) as process:
            process.wait_for("process up")
            yield port
