"""The `agentconsole` command. Each module of `COMMANDS` defines one click `command`."""

from agentconsole.cli.frame import main

__all__ = ["main"]
