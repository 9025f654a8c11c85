"""What the SDK knows and has no public name for. Tests cover each of these."""

import inspect
from typing import Any

from agents import Agent, Handoff, RunResult, RunResultStreaming, Tool, TResponseInputItem
from agents.agent_tool_state import (
    drop_agent_tool_run_result,
    get_agent_tool_state_scope,
    peek_agent_tool_run_result,
)
from agents.mcp import MCPServer
from agents.tool_context import ToolContext


def sub_agent(tool: Tool) -> Agent[Any] | None:
    """The agent behind `as_tool`."""
    return getattr(tool, "_agent_instance", None)


def is_sub_agent_paused(ctx: ToolContext[Any]) -> bool:
    nested = _sub_agent_run(ctx)
    return bool(nested and nested.interruptions)


def sub_agent_items(ctx: ToolContext[Any]) -> list[TResponseInputItem]:
    nested = _sub_agent_run(ctx)
    return nested.to_input_list() if isinstance(nested, RunResult | RunResultStreaming) else []


def _sub_agent_run(ctx: ToolContext[Any]) -> Any:
    if ctx.tool_call is None:
        return None
    return peek_agent_tool_run_result(ctx.tool_call, scope_id=get_agent_tool_state_scope(ctx))


def forget_sub_agent(ctx: ToolContext[Any]) -> None:
    """Without this, the SDK enters a paused sub-agent again, whatever its tool has returned."""
    if ctx.tool_call is not None:
        drop_agent_tool_run_result(ctx.tool_call, scope_id=get_agent_tool_state_scope(ctx))


def mcp_server(tool: Tool) -> MCPServer | None:
    reference = getattr(tool, "_mcp_server_ref", None)
    return reference() if reference else None


def target(handoff: Handoff[Any, Any]) -> Agent[Any] | None:
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else None


def runs_code(handoff: Handoff[Any, Any]) -> bool:
    """Return True unless `handoff()` is known to have been given no `on_handoff`."""
    inner = next(iter(getattr(handoff.on_invoke_handoff, "args", ())), None)
    captured = inspect.getclosurevars(inner).nonlocals if inspect.isfunction(inner) else {}
    return captured.get("on_handoff", ...) is not None
