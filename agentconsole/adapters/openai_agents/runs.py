"""What the guards of one run share."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import Tool

from agentconsole.adapters.approver import ToolCall, ToolCallApprover
from agentconsole.client.arguments import CallArguments
from agentconsole.client.proposals import Message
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
            messages=self.messages,
            modifiable=modifiable,
        )

    def hear(self, items: str | Sequence[Any]) -> None:
        """Keep the conversation that reviewers are shown."""
        is_text = isinstance(items, str)
        self.messages = [Message("user", str(items))] if is_text else list(_conversation(items))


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
    for item in items:
        if isinstance(item, dict) and item.get("role") in ("user", "assistant"):
            content = item["content"]
            if not isinstance(content, str):
                content = "\n".join(part["text"] for part in content if "text" in part)
            yield Message(item["role"], content)
