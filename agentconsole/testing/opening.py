"""`open_console`. Nothing here loads Django's models before Django is set up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from agentconsole.sdk.agent import Agent
from agentconsole.testing.database import empty_database

if TYPE_CHECKING:
    from agentconsole.testing.console import Console


@contextmanager
def open_console(
    *agents: Agent,
    policy: str | Path | None = None,
    real_models: bool = False,
    own_database: bool = True,
) -> Iterator["Console"]:
    """Open a console with these agents, this policy file and an empty, temporary database.

    Unless `real_models` is set, only scripted models are ever asked. A Django project whose test
    runner provides the database passes `own_database=False`.
    """
    with empty_database() if own_database else nullcontext():
        console: Console = import_module("agentconsole.testing.console").Console(real_models)
        with closing(console):
            for agent in agents:
                console.add(agent)
            if policy:
                console.load_policy(policy)
            yield console
