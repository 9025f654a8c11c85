"""The OpenAI Agents SDK, through its interruptions. Needs `agentconsole[openai-agents]`."""

import copy
import json
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    Runner,
    RunResult,
    RunState,
    Tool,
    ToolApprovalItem,
    TResponseInputItem,
)
from agents.tool import invoke_function_tool, set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from agentconsole.adapters.desk import Desk, noted
from agentconsole.client import once, scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Call, Message, Review
from agentconsole.client.values import Outcome, Request
from agentconsole.sdk import jsontext
from agentconsole.sdk.errors import SetupError, ToolError
from agentconsole.sdk.jsontext import JsonObject

Save = Callable[[str], object]


@dataclass
class _Run:
    """What is saved beside the SDK's state, so that another process makes the same keys."""

    thread: str = field(default_factory=lambda: uuid.uuid4().hex)
    replies: dict[str, str] = field(default_factory=dict)  # by the id of a call that waits
    messages: list[Message] = field(default_factory=list)


_run: ContextVar[_Run | None] = ContextVar("agentconsole_run", default=None)


class ConsoleApprovals:
    """Answers a run's interruptions with the console's decisions."""

    def __init__(
        self,
        console: BaseClient,
        agent: str,
        *,
        reads: Collection[str] = (),
        reviews: Mapping[str, Review] | None = None,
    ) -> None:
        self._desk = Desk(console, agent, reads, reviews or {})

    def guard(self, tools: Sequence[Tool]) -> list[Tool]:
        """Copies of the tools that interrupt a run, and run only what the console has allowed."""
        return [self._guarded(tool) if self._desk.guards(tool.name) else tool for tool in tools]

    async def run(
        self,
        agent: Agent[Any],
        input: str | list[TResponseInputItem],
        *,
        save: Save | None = None,
        wait: bool = True,
        **options: Any,
    ) -> RunResult:
        """Like `Runner.run`. `save` gets the text for `resume` before any request is sent.

        With `wait=False` it returns, with `interruptions`, as soon as a person is needed.
        """
        result = await Runner.run(agent, input, **options)
        return await self._go_on(agent, result, _Run(), save, wait, options)

    async def resume(
        self,
        agent: Agent[Any],
        saved: str,
        *,
        save: Save | None = None,
        wait: bool = True,
        **options: Any,
    ) -> RunResult:
        """Go on with a saved run, in any process. Keep `saved` where only you can write."""
        kept = json.loads(saved)
        context = options.get("context")
        state = await RunState.from_json(agent, kept["state"], context_override=context)
        result = await Runner.run(agent, state, **_on_resume(options))
        run = _Run(kept["thread"], kept["replies"])
        return await self._go_on(agent, result, run, save, wait, options)

    async def _go_on(
        self,
        agent: Agent[Any],
        result: RunResult,
        run: _Run,
        save: Save | None,
        wait: bool,
        options: dict[str, Any],
    ) -> RunResult:
        while ours := [(item, tool) for item in result.interruptions if (tool := _invoker(item))]:
            state = result.to_state()
            reply = uuid.uuid4().hex
            run.replies = {_id(item): run.replies.get(_id(item), reply) for item, _ in ours}
            run.messages = list(_conversation(result.to_input_list()))
            if save:
                kept = {"state": state.to_json(), "thread": run.thread, "replies": run.replies}
                save(jsontext.dumps(kept))
            # All are sent before any is waited for, so that people see them together.
            sent = [await tool.propose(run, _id(item), item.arguments) for item, tool in ours]
            decided = []
            for (item, _), verdict in zip(ours, sent, strict=True):
                if isinstance(verdict, Request):
                    verdict = await scripts.arun(self._desk.verdict(verdict.id, wait=wait))
                if isinstance(verdict, Outcome):
                    state.reject(item, rejection_message=verdict.text)
                elif verdict.status == "open":
                    continue
                else:
                    state.approve(item)
                decided.append(_id(item))
            if not decided:
                break
            token = _run.set(run)
            try:
                result = await Runner.run(agent, state, **_on_resume(options))
            finally:
                _run.reset(token)
            run.replies = {each: run.replies[each] for each in run.replies.keys() - decided}
        return result

    def _guarded(self, tool: Tool) -> FunctionTool:
        if not isinstance(tool, FunctionTool):
            raise SetupError(
                f"{tool.name} is not a function tool, so the console cannot guard it. "
                "Name it in reads=, or leave it out of guard()."
            )
        guarded = copy.copy(tool)
        guarded.needs_approval = True
        guarded.timeout_seconds = None  # the invoker keeps it, so that waiting does not count
        guarded.on_invoke_tool = _Invoker(self._desk, tool)
        return guarded


class _Invoker:
    """The SDK's approval carries no arguments, so this runs the tool with the console's."""

    def __init__(self, desk: Desk, tool: FunctionTool) -> None:
        self._desk = desk
        # An exception must reach us: told of an error, the model would try the write again.
        self._tool = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._tool.timeout_behavior = "raise_exception"

    async def __call__(self, ctx: ToolContext[Any], arguments: str) -> Any:
        async def run(args: JsonObject) -> Any:
            ctx.tool_arguments = jsontext.dumps(args)
            try:
                return await invoke_function_tool(
                    function_tool=self._tool, context=ctx, arguments=ctx.tool_arguments
                )
            except ModelBehaviorError as error:
                if str(error).startswith("Invalid JSON input"):
                    raise ToolError(str(error)) from None
                raise

        call = self._call(_run.get() or _Run(), ctx.tool_call_id, arguments)
        if isinstance(call, Outcome):
            return call.text
        end = await scripts.arun(self._desk.perform(call, once.Body(run)))
        if isinstance(end, Outcome):
            return end.text
        return noted(end.note, end.value) if end.note else end.value

    async def propose(self, run: _Run, call_id: str, arguments: str | None) -> Request | Outcome:
        call = self._call(run, call_id, arguments)
        return call if isinstance(call, Outcome) else await scripts.arun(self._desk.propose(call))

    def _call(self, run: _Run, call_id: str, arguments: str | None) -> Call | Outcome:
        try:
            args = json.loads(arguments or "{}")
        except ValueError:
            args = None
        if not isinstance(args, dict):
            return Outcome(status="invalid", text="The arguments must be a JSON object.")
        return self._desk.call(
            reply=run.replies.get(call_id, ""),
            call_id=call_id,
            tool=self._tool.name,
            args=args,
            schema=self._tool.params_json_schema,
            thread=run.thread,
            messages=run.messages,
            # Its guardrails see only the model's arguments, so changed ones would dodge them.
            modifiable=not self._tool.tool_input_guardrails,
        )


def _invoker(item: ToolApprovalItem) -> _Invoker | None:
    for tool in item.agent.tools:
        invoker = getattr(tool, "on_invoke_tool", None)
        if tool.name == item.name and isinstance(invoker, _Invoker):
            return invoker
    return None


def _id(item: ToolApprovalItem) -> str:
    return item.call_id or ""


def _on_resume(options: dict[str, Any]) -> dict[str, Any]:
    """The state holds the context, and with it the approvals."""
    return {name: value for name, value in options.items() if name != "context"}


def _conversation(items: Sequence[Any]) -> Iterator[Message]:
    for item in items:
        if item.get("role") in ("user", "assistant"):
            content = item["content"]
            if not isinstance(content, str):
                content = "\n".join(part["text"] for part in content if "text" in part)
            yield Message(item["role"], content)
