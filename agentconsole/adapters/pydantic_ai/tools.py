"""Guards the calls of every toolset, after all hooks have had their say."""

import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    ModelResponse,
    ModelRetry,
    RunContext,
    ToolCallPart,
    ToolFailed,
)
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from agentconsole.adapters.approver import ToolCall, ToolCallApprover, ToolMayHaveRun, invalid
from agentconsole.adapters.pydantic_ai import messages
from agentconsole.adapters.pydantic_ai.arguments import Layout
from agentconsole.client import once, scripts
from agentconsole.client.values import Outcome, Request
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.errors import InvalidArguments, ToolError

# Keys of metadata: on a tool's definition, on our own deferral, and on that of a tool which ran.
IN_GUARDED_TOOLSET = "console_guarded"
REQUEST = "console_request"
PAUSED = "console_paused"

HARMLESS = (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError)

Run = Callable[[RunContext[Any], JsonObject], Awaitable[Any]]


@dataclass(frozen=True)
class ToolGuard:
    approver: ToolCallApprover
    wait: bool

    async def call(
        self,
        ctx: RunContext[Any],
        name: str,
        keywords: JsonObject,
        tool: ToolsetTool[Any],
        run: Run,
    ) -> Any:
        if not self.approver.guards(name):
            return await run(ctx, keywords)
        reply = next(each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
        # After a modification the context has the new arguments, but the request has the model's.
        same = (each for each in reply.tool_calls if each.tool_call_id == ctx.tool_call_id)
        try:
            part = next(same, None) or ToolCallPart(name, to_json(keywords), ctx.tool_call_id or "")
            layout = Layout(ctx, tool, keywords, part.args_as_dict())
        except InvalidArguments as error:
            raise ModelRetry(invalid(error).text) from None
        arguments = layout.arguments

        async def attempt(args: JsonObject) -> Any:
            value = arguments.approved(args)
            values = layout.keywords(value)
            if value is not arguments.value:
                await _let_hooks_refuse(ctx, replace(part, args=arguments.input_for(args)))
            try:
                # The console is the reviewer, so the tool must not ask for another.
                return await run(replace(ctx, tool_call_approved=True), values)
            except ApprovalRequired as pause:
                raise ApprovalRequired((pause.metadata or {}) | {PAUSED: True}) from pause
            except HARMLESS as error:
                if self._may_have_run(error):
                    raise ToolMayHaveRun(str(error)) from error
                raise

        call = ToolCall(
            reply=reply.timestamp.isoformat(),
            call_id=part.tool_call_id,
            tool=name,
            arguments=arguments,
            thread=reply.conversation_id,
            messages=list(messages.conversation(ctx.messages)),
        )
        body = once.Body(attempt, messages.reported, HARMLESS, _unwound)
        pause = None if self.wait else _defer
        end = await scripts.arun(self.approver.perform(call, body, pause=pause))
        if isinstance(end, Outcome) and end.status != "ok":
            raise ToolFailed(end.text)
        return end.text if isinstance(end, Outcome) else messages.noted(end.value, end.note)

    def _may_have_run(self, error: Exception) -> bool:
        """Return True if the framework raised this retry, after a timeout or an MCP error."""
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        module = frame.f_globals.get("__name__")
        if module == "pydantic_ai.mcp":
            return not self.approver.trusts_errors
        return bool(module == "pydantic_ai.toolsets.function")


@dataclass
class GuardedToolset(WrapperToolset[Any]):
    guard: ToolGuard

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        return {name: _marked(tool) for name, tool in tools.items()}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        def run(ctx: RunContext[Any], values: JsonObject) -> Awaitable[Any]:
            return self.wrapped.call_tool(name, values, ctx, tool)

        return await self.guard.call(ctx, name, tool_args, tool, run)


def _marked(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    metadata = (tool.tool_def.metadata or {}) | {IN_GUARDED_TOOLSET: True}
    return replace(tool, tool_def=replace(tool.tool_def, metadata=metadata))


async def _let_hooks_refuse(ctx: RunContext[Any], call: ToolCallPart) -> None:
    """Hooks check changed arguments as they did the model's. What they return is dropped."""
    manager = ctx.tool_manager
    if not (manager and manager.root_capability):
        return
    try:
        checked = await manager.validate_tool_call(
            call, approved=True, wrap_validation_errors=False
        )
        assert checked.tool is not None
        await manager.root_capability.before_tool_execute(
            checked.ctx,
            call=call,
            tool_def=checked.tool.tool_def,
            args=checked.validated_args or {},
        )
    except Exception as error:
        raise ToolError(f"Not run: a reviewer changed the call. {invalid(error).text}") from error


def _unwound(error: BaseException) -> Any:
    """A deferred call is not entered again: the program gives the model its result."""
    if isinstance(error, CallDeferred):
        return "The tool handed its work on. Its result goes to the model, not to the console."
    return once.PAUSED if isinstance(error, ApprovalRequired) else None


def _defer(request: Request) -> NoReturn:
    raise ApprovalRequired({REQUEST: request.id})
