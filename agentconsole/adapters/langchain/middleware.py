"""The middleware that sends a graph's tool calls to the console."""

import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from langchain.agents.middleware import (
    AgentMiddleware,
    InterruptOnConfig,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, Interrupt

from agentconsole.adapters.approver import ToolCall, ToolCallApprover, invalid
from agentconsole.adapters.langchain import messages
from agentconsole.adapters.langchain.arguments import arguments_of, has_pydantic_v1_schema
from agentconsole.adapters.langchain.attempts import Attempt, request_id, unwound
from agentconsole.client import once, scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Review
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.runtime.jsontext import JsonObject

Result = ToolMessage | Command[Any]

_FUNCTION_KEYS = {"function", "parameters", "input_schema", "properties"}


class ConsoleMiddleware(AgentMiddleware[Any, Any, Any]):
    """Takes the place of `HumanInTheLoopMiddleware`, with the console as its reviewer.

    It waits inside the tool call, or with `wait=False` raises an interrupt for `resume` to
    answer. Either way the console's decision is what counts, never the resume value.
    """

    def __init__(
        self,
        console: BaseClient,
        agent: str,
        *,
        reads: Collection[str] = (),
        reviews: Mapping[str, Review] | None = None,
        interrupt_on: Mapping[str, bool | InterruptOnConfig] | None = None,
        wait: bool = True,
        trust_errors: bool = False,
    ) -> None:
        super().__init__()
        self._approver = ToolCallApprover(console, agent, reads, reviews or {}, trust_errors)
        self._interrupt_on = interrupt_on
        self._wait = wait

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if not self._guards(request):
            return handler(request)

        def run(attempt: Attempt) -> Any:
            result = handler(attempt.applied(request))
            return attempt.checked(result, trusts_errors=self._approver.trusts_errors)

        return scripts.run(self._answer(request, run))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if not self._guards(request):
            return await handler(request)

        async def run(attempt: Attempt) -> Any:
            result = await handler(attempt.applied(request))
            return attempt.checked(result, trusts_errors=self._approver.trusts_errors)

        return await scripts.arun(self._answer(request, run))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._warn_of(request.tools)
        return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        self._warn_of(request.tools)
        return await handler(request)

    def resume(self, interrupts: Sequence[Interrupt], *, wait: bool = True) -> Command[Any] | None:
        """The command that goes on with the decided requests, or None if there are none."""
        return scripts.run(self._resume(interrupts, wait))

    async def aresume(
        self, interrupts: Sequence[Interrupt], *, wait: bool = True
    ) -> Command[Any] | None:
        return await scripts.arun(self._resume(interrupts, wait))

    def _resume(self, interrupts: Sequence[Interrupt], wait: bool) -> Script[Command[Any] | None]:
        decisions = {}
        for each in interrupts:
            if request := request_id(each):
                verdict = yield from self._approver.verdict(request, wait=wait)
                if verdict.status != "open":
                    decisions[each.id] = _decision(each.value, verdict)
        return Command(resume=decisions) if decisions else None

    def _guards(self, request: ToolCallRequest) -> bool:
        name = request.tool_call["name"]
        if self._interrupt_on is not None:
            config = self._interrupt_on.get(name, False)
            when = config.get("when") if isinstance(config, dict) else None
            if not config or (when and not when(request)):
                return False
        return self._approver.guards(name)

    def _warn_of(self, tools: Sequence[BaseTool | JsonObject]) -> None:
        for tool in tools:
            if isinstance(tool, dict) and tool and not tool.keys() & _FUNCTION_KEYS:
                name = tool.get("name") or tool.get("type") or next(iter(tool))
                why = "is built into the model's provider, so the console cannot guard it."
                self._approver.warn_unguarded(name, why)
            elif isinstance(tool, BaseTool) and has_pydantic_v1_schema(tool):
                why = "has a pydantic 1 schema, whose validators run after the reviewer has looked."
                self._approver.warn_unguarded(tool.name, why)

    def _answer(self, request: ToolCallRequest, run: Callable[[Attempt], Any]) -> Script[Result]:
        call_id = request.tool_call["id"]
        end = yield from self._perform(request, run)
        if isinstance(end, once.Ran):
            result: Result = messages.noted(end.value, end.note, call_id)
            return result
        return ToolMessage(
            end.text,
            name=request.tool_call["name"],
            tool_call_id=call_id,
            status="success" if end.status == "ok" else "error",
        )

    def _perform(
        self, request: ToolCallRequest, run: Callable[[Attempt], Any]
    ) -> Script[once.Ran | Outcome]:
        if (tool := request.tool) is None:
            return Outcome(status="invalid", text="There is no such tool.")
        try:
            call = self._call(request, tool)
        except ValueError as error:
            return invalid(error)
        body = once.Body(
            lambda args: run(Attempt(tool, call.arguments, args)),
            reported=partial(messages.text, call_id=request.tool_call["id"]),
            unwound=unwound,
        )
        pause = None if self._wait else partial(_pause, request.tool_call["id"])
        return (yield from self._approver.perform(call, body, pause=pause))

    def _call(self, request: ToolCallRequest, tool: BaseTool) -> ToolCall:
        history = messages.history(request.state)
        reply = next((each.id for each in reversed(history) if isinstance(each, AIMessage)), None)
        task = request.runtime.execution_info
        config = (self._interrupt_on or {}).get(tool.name)
        description = config.get("description") if isinstance(config, dict) else None
        return ToolCall(
            reply=reply or (task.task_id if task else uuid.uuid4().hex),
            call_id=request.tool_call["id"] or "",
            tool=tool.name,
            arguments=arguments_of(tool, request.tool_call["args"]),
            thread=str(task.thread_id) if task and task.thread_id else None,
            messages=list(messages.conversation(history)),
            summary=description if isinstance(description, str) else "",
            modifiable=not isinstance(config, dict) or "edit" in config["allowed_decisions"],
        )


def _pause(call_id: str | None, request: Request) -> NoReturn:
    """Interrupt the graph, with a value shaped like the human-in-the-loop middleware's.

    This does not use `interrupt()`, or our resume value would later answer a question that the tool
    asks itself.
    """
    value = {
        "type": "tool_approval",
        "tool_call_id": call_id,
        "name": request.tool,
        "args": request.args,
        "description": getattr(request, "summary", ""),
        "console_request": request.id,
    }
    raise GraphInterrupt([Interrupt(value, id=uuid.UUID(request.id).hex)])


def _decision(asked: JsonObject, verdict: Request | Outcome) -> JsonObject:
    if isinstance(verdict, Outcome):
        return {"type": "reject", "message": verdict.text}
    if verdict.args != asked["args"]:
        return {"type": "edit", "edited_action": {"name": verdict.tool, "args": verdict.args}}
    return {"type": "approve"}
