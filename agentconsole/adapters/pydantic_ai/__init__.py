"""Pydantic AI agents, through deferred tools. Needs `agentconsole[pydantic-ai]`."""

from agentconsole.adapters.pydantic_ai.approvals import ConsoleApprovals

__all__ = ["ConsoleApprovals"]
