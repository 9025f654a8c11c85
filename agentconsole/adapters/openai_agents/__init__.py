"""The OpenAI Agents SDK, through its interruptions. Needs `agentconsole[openai-agents]`."""

from agentconsole.adapters.openai_agents.approvals import ConsoleApprovals

__all__ = ["ConsoleApprovals"]
