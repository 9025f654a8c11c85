"""Stores databases with waiting sessions under this version's name: python -m tests.release.store

One is a backup of SQLite, and the other a dump of PostgreSQL.
"""

import gzip
import re
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.harness.programs import find_program
from tests.harness.stack import Stack

HERE = Path(__file__).parent
STORED = HERE / "stored"
AGENTS = [HERE / "agents.py"]
ENV = {"AGENTCONSOLE_SECRET_KEY": "the key of the stored test databases, which guards nothing"}

_POLICY = """
    [[rule]]
    name = "two"
    tool = "refund"
    then = "ask"
    approvals = 2

    [[rule]]
    name = "small"
    tool = "refund"
    when = "args.amount <= 50"
    then = "allow"
    budget = [{ sum = "args.amount", max = 5000, per = "24h", by = "all" }]
"""


def store(*, production):
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, production=production, agents=AGENTS, env=ENV) as stack,
    ):
        stack.load_policy(_POLICY)
        stack.decide(stack.wait_for_request(stack.start_session("refunder")), "approve", by="omar")
        stack.wait_for_request(stack.start_session("quote", "Long enough to be packed. " * 50))
        for process in ("web", *stack.workers):
            stack.stop(process)
        name = version("agentconsole")
        if production:
            pg_dump = find_program("pg_dump", package="postgresql")
            dump = subprocess.check_output([pg_dump, "--no-owner", stack.postgres.url])
            dump = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)  # an older psql refuses these
            (STORED / f"{name}.sql.gz").write_bytes(gzip.compress(dump))
        else:
            stack.command("backup", STORED / f"{name}.zip")


if __name__ == "__main__":
    store(production=False)
    store(production=True)
