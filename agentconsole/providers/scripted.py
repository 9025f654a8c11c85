"""A model that says what it was told to say, for tests and demos."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from agentconsole.providers.usage import estimate_usage
from agentconsole.runtime.jsontext import dumps
from agentconsole.sdk.model import (
    AssistantMessage,
    ModelError,
    ModelRequest,
    OnProgress,
    ReasoningDelta,
    Reply,
    TextDelta,
    ToolCall,
    Usage,
)
from agentconsole.sdk.tools import AnyTool

Entry: TypeAlias = "str | ToolCall | Sequence[str | ToolCall] | Reply | ModelError | Responder"
Responder: TypeAlias = Callable[[ModelRequest], "Entry | Awaitable[Entry]"]

KEPT_REQUESTS = 200
_WORDS = re.compile(r"\S+\s*|\s+")


def call(tool: str | AnyTool, /, **arguments: Any) -> ToolCall:
    """A tool call for a script."""
    name = tool if isinstance(tool, str) else tool.name
    return ToolCall(name, dumps(to_jsonable_python(arguments)))


class ScriptedModel:
    """A model that replies from a script.

    It gives the entry whose position is the number of replies already in the conversation. It keeps
    no position of its own, so one script serves any number of sessions and processes. `delay` is
    the pause before each word, in seconds.
    """

    def __init__(
        self, script: Sequence[Entry] | Responder, *, delay: float = 0.0, name: str = "scripted"
    ) -> None:
        self.name = name
        self.delay = delay
        self.requests: list[ModelRequest] = []
        self._script = [script] if isinstance(script, str) else script

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        self.requests.append(replace(request, messages=list(request.messages)))
        del self.requests[:-KEPT_REQUESTS]
        reply = await _reply_from(self._entry_for(request), request)
        for kind, text in ((ReasoningDelta, reply.reasoning), (TextDelta, reply.text)):
            for word in _WORDS.findall(text):
                if self.delay:
                    await asyncio.sleep(self.delay)
                on_progress(kind(word))
        usage = estimate_usage(request, reply) if reply.usage == Usage() else reply.usage
        return replace(reply, usage=usage, model=reply.model or self.name)

    def _entry_for(self, request: ModelRequest) -> Entry:
        if callable(self._script):
            return self._script
        position = sum(type(message) is AssistantMessage for message in request.messages)
        if position >= len(self._script):
            raise ModelError(
                f"The scripted model was asked for reply {position + 1}, "
                f"and its script has {len(self._script)}. Add an entry."
            )
        return self._script[position]


async def _reply_from(entry: Entry, request: ModelRequest) -> Reply:
    while callable(entry):
        outcome = entry(request)
        entry = await outcome if inspect.isawaitable(outcome) else outcome
    if isinstance(entry, Exception):
        raise entry.with_traceback(None)
    if isinstance(entry, Reply):
        return entry
    parts = entry if isinstance(entry, list | tuple) else [entry]
    if not all(isinstance(part, str | ToolCall) for part in parts):
        raise ModelError(f"A script holds text, call(...), Reply or ModelError, not {entry!r}.")
    return Reply(
        text="".join(part for part in parts if isinstance(part, str)),
        calls=[part for part in parts if isinstance(part, ToolCall)],
    )
