"""Guards output functions, which the model calls to end a run."""

import traceback
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ModelRequest, ModelRetry, RunContext
from pydantic_ai.capabilities import WrapOutputProcessHandler
from pydantic_ai.output import OutputContext

from agentconsole.adapters.approver import ToolCall, ToolCallApprover
from agentconsole.adapters.pydantic_ai import messages
from agentconsole.adapters.pydantic_ai.output_functions import OutputFunction
from agentconsole.adapters.pydantic_ai.tools import HARMLESS
from agentconsole.client import once, scripts
from agentconsole.runtime.jsontext import JsonObject


class _Reached(Exception):
    """Carries the value that all other hooks have passed, out of the first pass."""


@dataclass
class _Pass:
    """One way through the other hooks. The first stops short of the function."""

    context: OutputContext
    approved: tuple[Any] | None = None
    has_started: bool = False
    error: Exception | None = None


_pass: ContextVar[_Pass | None] = ContextVar("agentconsole_output_pass", default=None)


async def guard(
    approver: ToolCallApprover,
    ctx: RunContext[Any],
    function: OutputFunction,
    output: Any,
    handler: WrapOutputProcessHandler,
) -> Any:
    if ctx.partial_output:
        raise ModelRetry("A guarded output function runs only on the whole output.")
    try:
        return await _through_hooks(_Pass(function.context), handler, deepcopy(output))
    except _Reached as reached:
        arguments = function.arguments(ctx, reached.args[0])
    current = _Pass(function.context)

    async def attempt(args: JsonObject) -> Any:
        nonlocal current
        value = arguments.approved(args)
        current = _Pass(function.context, (function.output(value),))
        given = output if value is arguments.value else function.output(value)
        return await _through_hooks(current, handler, deepcopy(given))

    def unwound(error: BaseException) -> str | None:
        """Return the result to report if an output validator asks for a retry.

        By then the function has already done its work.
        """
        is_late = current.has_started and not _was_raised_in(function.name, error)
        is_retry = isinstance(error, HARMLESS)
        return f"It ran, and then its result was refused: {error}" if is_retry and is_late else None

    # The reply is not yet in the history of a streamed run, but what it answers is.
    asked = next(each for each in reversed(ctx.messages) if isinstance(each, ModelRequest))
    part = function.context.tool_call
    call = ToolCall(
        reply=asked.timestamp.isoformat() if asked.timestamp else f"{ctx.run_id}:{ctx.run_step}",
        call_id=part.tool_call_id if part else "",
        tool=function.name,
        arguments=arguments,
        thread=ctx.conversation_id,
        messages=list(messages.conversation(ctx.messages)),
        modifiable=function.is_modifiable,
    )
    body = once.Body(attempt, messages.reported, HARMLESS, unwound)
    end = await scripts.arun(approver.perform(call, body))
    if isinstance(end, once.Ran):
        return end.value
    if end.status != "ok":
        raise ModelRetry(end.text)
    return end.result


def before_function(context: OutputContext, output: Any) -> Any:
    """The last hook before the function."""
    if not (current := _current(context)):
        return output
    if current.approved is None:
        raise _Reached(output)
    current.has_started = True
    return current.approved[0]


def note_error(context: OutputContext, error: Exception) -> None:
    if current := _current(context):
        current.error = error


def _current(context: OutputContext) -> _Pass | None:
    """Return the pass for this output.

    The function may run another agent, whose outputs are not part of it.
    """
    current = _pass.get()
    return current if current and current.context is context else None


async def _through_hooks(current: _Pass, handler: WrapOutputProcessHandler, output: Any) -> Any:
    token = _pass.set(current)
    try:
        result = await handler(output)
    except Exception:
        if not current.error:
            raise
    finally:
        _pass.reset(token)
    if current.error:  # another hook may have made a result or a retry of it
        raise current.error
    return result


def _was_raised_in(name: str, error: BaseException | None) -> bool:
    if error is None:
        return False
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == name for frame, _ in frames) or _was_raised_in(
        name, error.__cause__
    )
