"""The base class of the guards that replace a tool's code."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from agents import Tool, ToolApprovalItem

from agentconsole.adapters.approver import ToolCall, ToolCallApprover
from agentconsole.adapters.openai_agents import runs
from agentconsole.client import once, scripts
from agentconsole.client.arguments import unvalidated
from agentconsole.client.values import Outcome
from agentconsole.runtime.jsontext import JsonObject

# Where each kind of tool keeps its code.
_ATTRIBUTES = ("on_invoke_tool", "executor", "editor", "computer", "on_approval_request")


class Guard:
    """The SDK's approval carries no arguments and can be forged, so a guard asks the console."""

    def __init__(self, approver: ToolCallApprover) -> None:
        self.approver = approver

    def proposal(self, run: runs.Run, item: ToolApprovalItem) -> ToolCall | Outcome | None:
        """Return the call behind an interruption. With None, it is proposed when it starts."""
        return None

    async def perform(
        self,
        tool: str,
        args: JsonObject,
        function: Callable[[JsonObject], Any],
        *,
        call_id: str = "",
        schema: JsonObject | None = None,
    ) -> once.Ran | Outcome:
        """Run a sync or async function on plain arguments. Modify needs a schema."""
        call = plain_call(runs.current(), call_id, tool, args, schema)
        body = once.Body(lambda approved: awaited(function(approved)))
        return await scripts.arun(self.approver.perform(call, body))


def plain_call(
    run: runs.Run, call_id: str, tool: str, args: JsonObject, schema: JsonObject | None
) -> ToolCall:
    arguments = unvalidated(args, schema or {"type": "object"})
    return run.call(call_id, tool, arguments, modifiable=schema is not None)


def guard_of(tool: Tool) -> Guard | None:
    found = (getattr(tool, name, None) for name in _ATTRIBUTES)
    return next((each for each in found if isinstance(each, Guard)), None)


async def awaited(result: Awaitable[Any] | Any) -> Any:
    return await result if inspect.isawaitable(result) else result
