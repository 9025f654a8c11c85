"""LangChain agents and LangGraph tool nodes. Needs `agentconsole[langchain]`."""

import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, InterruptOnConfig, ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.pydantic import model_json_schema
from langgraph.types import Command, Interrupt, interrupt

from agentconsole.adapters.desk import Desk, noted
from agentconsole.client import once, scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Call, Message, Review
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.sdk.errors import ToolError
from agentconsole.sdk.jsontext import JsonObject

Result = ToolMessage | Command[Any]


class ConsoleMiddleware(AgentMiddleware[Any, Any, Any]):
    """Takes the place of `HumanInTheLoopMiddleware`, with the console as its reviewer.

    It waits inside the tool call, or with `wait=False` raises an `interrupt` for `resume` to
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
    ) -> None:
        super().__init__()
        self._desk = Desk(console, agent, reads, reviews or {})
        self._interrupt_on = interrupt_on
        self._wait = wait

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if not self._guards(request):
            return handler(request)

        def run(args: JsonObject) -> Result:
            watcher = _Watcher()
            return watcher.checked(handler(watcher.watching(request, args)))

        return scripts.run(self._perform(request, run))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if not self._guards(request):
            return await handler(request)

        async def run(args: JsonObject) -> Result:
            watcher = _Watcher()
            return watcher.checked(await handler(watcher.watching(request, args)))

        return await scripts.arun(self._perform(request, run))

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
            if isinstance(each.value, dict) and "console_request" in each.value:
                verdict = yield from self._desk.verdict(each.value["console_request"], wait=wait)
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
        return self._desk.guards(name)

    def _perform(
        self, request: ToolCallRequest, run: Callable[[JsonObject], Any]
    ) -> Script[Result]:
        tool_call = request.tool_call
        if request.tool is None:
            end: once.Ran | Outcome = Outcome(status="invalid", text="There is no such tool.")
        else:
            call = self._call(request, request.tool)
            body = once.Body(run, reported=lambda result: _text(result, tool_call["id"]))
            pause = None if self._wait else lambda asked: _pause(asked, call, tool_call["id"])
            end = yield from self._desk.perform(call, body, pause=pause)
        if isinstance(end, once.Ran):
            return _noted(end.value, end.note, tool_call["id"])
        return ToolMessage(
            end.text,
            name=tool_call["name"],
            tool_call_id=tool_call["id"],
            status="success" if end.status == "ok" else "error",
        )

    def _call(self, request: ToolCallRequest, tool: BaseTool) -> Call:
        history = _history(request.state)
        reply = next((each.id for each in reversed(history) if isinstance(each, AIMessage)), None)
        task = request.runtime.execution_info
        schema = tool.tool_call_schema
        config = (self._interrupt_on or {}).get(tool.name)
        call = self._desk.call(
            reply=reply or (task.task_id if task else uuid.uuid4().hex),
            call_id=request.tool_call["id"] or "",
            tool=tool.name,
            args=request.tool_call["args"],
            schema=schema if isinstance(schema, dict) else model_json_schema(schema),
            thread=str(task.thread_id) if task and task.thread_id else None,
            messages=[
                Message("user" if isinstance(each, HumanMessage) else "assistant", str(each.text))
                for each in history
                if isinstance(each, HumanMessage | AIMessage)
            ],
            modifiable=not isinstance(config, dict) or "edit" in config["allowed_decisions"],
        )
        description = config.get("description") if isinstance(config, dict) else None
        if isinstance(description, str) and not call.summary:
            return replace(call, summary=description)
        return call


class _Watcher(BaseCallbackHandler):
    """Sees a tool's exception even where `handle_tool_errors` turns it into a message."""

    run_inline = True
    error: BaseException | None = None

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        self.error = error

    def watching(self, request: ToolCallRequest, args: JsonObject) -> ToolCallRequest:
        assert request.tool is not None
        callbacks = CallbackManager.configure(request.tool.callbacks, [self]).handlers
        tool = request.tool.model_copy(update={"callbacks": callbacks})
        return request.override(tool=tool, tool_call={**request.tool_call, "args": args})

    def checked(self, result: Result) -> Result:
        if not isinstance(result, ToolMessage) or result.status != "error":
            return result
        if self.error is None or isinstance(self.error, ToolError | ToolException):
            raise ToolError(str(result.text))
        raise self.error


def _pause(request: Request, call: Call, call_id: str | None) -> None:
    """The value has the shape of the human-in-the-loop middleware's, for one call."""
    interrupt(
        {
            "type": "tool_approval",
            "tool_call_id": call_id,
            "name": call.tool,
            "args": request.args,
            "description": call.summary,
            "console_request": request.id,
        }
    )


def _decision(asked: JsonObject, verdict: Request | Outcome) -> JsonObject:
    if isinstance(verdict, Outcome):
        return {"type": "reject", "message": verdict.text}
    if verdict.args != asked["args"]:
        return {"type": "edit", "edited_action": {"name": verdict.tool, "args": verdict.args}}
    return {"type": "approve"}


def _history(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return state
    return list(state.get("messages", ()) if isinstance(state, dict) else state.messages)


def _answer(result: Result, call_id: str | None) -> ToolMessage | None:
    """A command carries the tool's message in its update."""
    if isinstance(result, ToolMessage):
        return result
    update = getattr(result, "update", None)
    messages = update.get("messages", ()) if isinstance(update, dict) else ()
    return next((m for m in messages if getattr(m, "tool_call_id", "") == call_id), None)


def _text(result: Result, call_id: str | None) -> str:
    answer = _answer(result, call_id)
    return str(answer.text) if answer else ""


def _noted(result: Result, note: str, call_id: str | None) -> Result:
    if note and (answer := _answer(result, call_id)):
        if isinstance(answer.content, str):
            answer.content = noted(note, answer.content)
        else:
            answer.content = [{"type": "text", "text": note}, *answer.content]
    return result
