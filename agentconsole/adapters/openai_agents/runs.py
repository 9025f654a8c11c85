"""What the guards of one run share."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from agents import Tool

from agentconsole.adapters.approver import ToolCall, ToolCallApprover, read_arguments
from agentconsole.client.arguments import CallArguments
from agentconsole.client.messages import Message
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

_SAVED = ("thread", "replies", "repeats", "paused")


@dataclass
class Run:
    """Some of it is saved with the SDK's state, so that another process makes the same keys."""

    thread: str = field(default_factory=lambda: uuid.uuid4().hex)
    replies: dict[str, str] = field(default_factory=dict)  # by the id of a call that waits
    repeats: dict[str, int] = field(default_factory=dict)  # of each call that waited in place
    paused: dict[str, str] = field(default_factory=dict)  # each paused sub-agent call's reply
    approver: ToolCallApprover | None = None
    messages: list[Message] = field(default_factory=list)
    sub_agent_results: dict[str, list[Message]] = field(default_factory=dict)
    tools: dict[str, list[Tool]] = field(default_factory=dict)  # as last listed, by agent
    validated: dict[tuple[object, ...], CallArguments[Any]] = field(default_factory=dict)

    @classmethod
    def restored(cls, saved: JsonObject, approver: ToolCallApprover) -> "Run":
        return cls(**{name: saved[name] for name in _SAVED if name in saved}, approver=approver)

    def saved(self) -> JsonObject:
        return {name: getattr(self, name) for name in _SAVED}

    def call(
        self, call_id: str, tool: str, arguments: CallArguments[Any], *, modifiable: bool
    ) -> ToolCall:
        """Build a `ToolCall`.

        One that interrupted the run is identified by its reply, and any other by how often it has
        been made.
        """
        if not (reply := self.paused.get(f"{tool} {call_id}") or self.replies.get(call_id)):
            name = jsontext.digest([call_id, tool, arguments.sent])
            self.repeats[name] = self.repeats.get(name, 0) + 1
            reply = str(self.repeats[name])
        return ToolCall(
            reply=reply,
            call_id=call_id,
            tool=tool,
            arguments=arguments,
            thread=self.thread,
            messages=[*self.messages, *chain(*self.sub_agent_results.values())],
            modifiable=modifiable,
        )

    def hear(self, items: str | Sequence[Any]) -> None:
        """Keep the conversation that reviewers are shown."""
        is_text = isinstance(items, str)
        self.messages = [Message("user", str(items))] if is_text else list(_conversation(items))

    def hear_sub_agent(self, name: str, items: Sequence[Any]) -> None:
        """Keep what a paused sub-agent has looked up, which the run's own items leave out."""
        self.sub_agent_results[name] = [e for e in _conversation(items) if e.role == "tool"]


_run: ContextVar[Run | None] = ContextVar("agentconsole_run", default=None)


@contextmanager
def entered(run: Run) -> Iterator[None]:
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


def current() -> Run:
    """Return the current run. If the program drives the run itself, each call gets a new one."""
    return _run.get() or Run()


def _conversation(items: Sequence[Any]) -> Iterator[Message]:
    calls: dict[str, JsonObject] = {}
    for item in items:
        match item:
            case {"role": "user" | "assistant" as role, "content": content}:
                yield Message(role, _text(content))
            case {"type": "function_call", "call_id": call_id}:
                calls[call_id] = item
            case {"type": "function_call_output", "call_id": call_id, "output": output}:
                call = calls.get(call_id, {})
                name, args = call.get("name", ""), read_arguments(call.get("arguments"))
                yield Message("tool", _text(output), name, args=args, tool_call_id=call_id)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
