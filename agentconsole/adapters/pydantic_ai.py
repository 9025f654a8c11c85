"""Pydantic AI agents, through deferred tools. Needs `agentconsole[pydantic-ai]`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessage,
    ModelResponse,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler

from agentconsole.adapters.desk import Desk, noted
from agentconsole.client import once, scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Call, Message, Review
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.sdk.errors import ToolError
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.plain import jsonable


class ConsoleApprovals(AbstractCapability[Any]):
    """A capability that sends an agent's tool calls to the console.

    It waits inside the tool call, or with `wait=False` defers the call for `results` to answer.
    Either way the console's decision is what counts, never the `DeferredToolResults`.
    """

    def __init__(
        self,
        console: BaseClient,
        agent: str,
        *,
        reads: Collection[str] = (),
        reviews: Mapping[str, Review] | None = None,
        wait: bool = True,
    ) -> None:
        super().__init__()
        self._desk = Desk(console, agent, reads, reviews or {})
        self._wait = wait

    async def results(self, deferred: DeferredToolRequests) -> DeferredToolResults:
        """Wait for the decisions on the calls that this deferred."""
        return await scripts.arun(self._results(deferred))

    def results_sync(self, deferred: DeferredToolRequests) -> DeferredToolResults:
        return scripts.run(self._results(deferred))

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        """Let a tool with `requires_approval=True` reach the console like any other."""
        ours = {
            call.tool_call_id: True
            for call in requests.approvals
            if self._desk.guards(call.tool_name) and not _request_id(requests, call)
        }
        return requests.build_results(approvals=ours) if ours else None

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        if not self._desk.guards(call.tool_name):
            return await handler(args)

        async def run(approved: JsonObject) -> Any:
            if approved == call.args_as_dict():
                return await handler(args)
            return await handler(await _validated(ctx, replace(call, args=approved)))

        body = once.Body(run, reported=_reported, harmless=(ModelRetry, ToolFailed))
        proposed = self._call(ctx, call, tool_def)
        pause = None if self._wait else _defer
        end = await scripts.arun(self._desk.perform(proposed, body, pause=pause))
        if isinstance(end, once.Ran):
            return _noted(end.value, end.note) if end.note else end.value
        if end.status != "ok":
            raise ToolFailed(end.text)
        return end.text

    def _call(self, ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition) -> Call:
        reply = next(each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
        # After a modification `call` has the new arguments, but the request has the model's.
        same = (each for each in reply.tool_calls if each.tool_call_id == call.tool_call_id)
        return self._desk.call(
            reply=reply.timestamp.isoformat(),
            call_id=call.tool_call_id,
            tool=call.tool_name,
            args=next(same, call).args_as_dict(),
            schema=tool.parameters_json_schema,
            thread=reply.conversation_id,
            messages=list(_conversation(ctx.messages)),
        )

    def _results(self, deferred: DeferredToolRequests) -> Script[DeferredToolResults]:
        results = DeferredToolResults()
        for call in deferred.approvals:
            if request := _request_id(deferred, call):
                verdict = yield from self._desk.verdict(request, wait=True)
                results.approvals[call.tool_call_id] = self._approval(call, verdict)
        return results

    def _approval(
        self, call: ToolCallPart, verdict: Request | Outcome
    ) -> ToolApproved | ToolDenied:
        if isinstance(verdict, Outcome):
            return ToolDenied(verdict.text)
        if verdict.revision == 1 or verdict.args is None:
            return ToolApproved()
        secret = self._desk.reviews.get(call.tool_name, Review()).secret
        own = {name: value for name, value in call.args_as_dict().items() if name in secret}
        return ToolApproved(override_args=verdict.args | own)


def _defer(request: Request) -> NoReturn:
    raise ApprovalRequired({"console_request": request.id})


def _request_id(deferred: DeferredToolRequests, call: ToolCallPart) -> str | None:
    return deferred.metadata.get(call.tool_call_id, {}).get("console_request")


async def _validated(ctx: RunContext[Any], call: ToolCallPart) -> dict[str, Any]:
    """Changed arguments pass the tool's own validators, as the model's did."""
    assert ctx.tool_manager is not None
    try:
        checked = await ctx.tool_manager.validate_tool_call(
            call, approved=True, wrap_validation_errors=False
        )
    except ValidationError as error:
        problems = "; ".join(each["msg"] for each in error.errors())
        raise ToolError(f"The changed arguments do not fit. {problems}") from None
    return checked.validated_args or {}


def _conversation(history: Sequence[ModelMessage]) -> Iterator[Message]:
    for message in history:
        if isinstance(message, ModelResponse):
            yield Message("assistant", message.text or "")
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                pieces = [part.content] if isinstance(part.content, str) else part.content
                yield Message("user", "\n".join(each for each in pieces if isinstance(each, str)))


def _reported(result: Any) -> Any:
    return jsonable(result.return_value if isinstance(result, ToolReturn) else result)


def _noted(result: Any, note: str) -> Any:
    if isinstance(result, ToolReturn):
        return replace(result, return_value=noted(note, result.return_value))
    return noted(note, result)
