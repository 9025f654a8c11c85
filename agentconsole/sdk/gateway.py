"""Gateways: tools that the console serves over MCP, to agents that run elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from agentconsole.sdk.agent import Agent, AgentTool
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import Model

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


@dataclass(kw_only=True, eq=False)
class Gateway(Agent):
    """Serves its tools at `/mcp/NAME`. Rules and teams name it as they name an agent.

    A client waits up to `hold_seconds` for a person to decide. For `join_seconds` after a write's
    result was first sent, the same call gets that result again and does not run.
    """

    hold_seconds: float = 45
    join_seconds: float = 600
    model: str | Model | Sequence[str | Model] = ()  # for `ctx.generate`

    def __post_init__(self) -> None:
        super().__post_init__()
        if not _NAME.fullmatch(self.name):
            raise SetupError(
                f"The gateway {self.name!r} is served at /mcp/NAME, so its name may have only "
                "letters, digits, and . _ - after the first character."
            )
        for option in ("hold_seconds", "join_seconds"):
            seconds = getattr(self, option)
            if not (isinstance(seconds, int | float) and seconds >= 0):
                raise SetupError(f"{option} of {self.name} must be a number, 0 or more.")
        if not can_be_served():
            raise SetupError(
                "A gateway needs the package mcp. Install agentconsole with its mcp extra."
            )

    def as_tool(self, *, name: str | None = None, description: str | None = None) -> AgentTool:
        raise SetupError(f"The gateway {self.name} cannot be a sub-agent. List its tools instead.")


def can_be_served() -> bool:
    return find_spec("mcp") is not None
