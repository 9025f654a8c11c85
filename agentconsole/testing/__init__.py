"""Test an agent with its real runner, gate and policy, and no server."""

from agentconsole.providers import ScriptedModel, call
from agentconsole.testing.contexts import tool_context
from agentconsole.testing.opening import open_console

__all__ = ["ScriptedModel", "call", "open_console", "tool_context"]
