"""What must be in order before a process starts."""

import gc
import sys

from django.core.management import call_command
from django.db import connection

from agentconsole.audit.keys import check_key
from agentconsole.monitoring import checks
from sessions import registry


def prepare(*, runs_turns: bool = True) -> None:
    """Check that this process can start, or raise `SetupError`.

    A new SQLite database is created here, but an upgrade waits for `migrate`.
    """
    try:
        registry.agents()
        if runs_turns:
            checks.model_keys()
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            migrate()
        checks.migrations()
        check_key()
    finally:
        connection.close()


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    checks.migrations()
    check_key()


def tune_interpreter() -> None:
    """Suit Python to a server with many threads. Call it once the process has loaded its code."""
    gc.freeze()  # otherwise each full collection walks all the loaded code
    gc.set_threshold(20_000)  # with the default, a single request sets off several
    # After each query, a thread waits this long for one that is computing. With the default, 5 ms,
    # a busy tool or sweep would add a tenth of a second to every decision and deadline.
    sys.setswitchinterval(0.0005)
