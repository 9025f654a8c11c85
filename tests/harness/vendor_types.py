"""Checks requests and stream events against the types in OpenAI's and Anthropic's own SDKs."""

import functools
import json
from collections.abc import Iterator

from anthropic.types import RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

REQUESTS = {
    "chat": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "anthropic": MessageCreateParamsStreaming,
}
EVENTS = {
    "chat": ChatCompletionChunk,
    "responses": ResponseStreamEvent,
    "anthropic": RawMessageStreamEvent,
}
# What other servers add to Chat Completions, and get back.
EXTENSIONS = {"reasoning", "reasoning_content", "reasoning_details", "extra_content"}


def check_request(api, body):
    if api == "chat":
        body = body | {"messages": _without_extensions(body["messages"])}
    _read_through(_adapter("request", api).validate_python(body, strict=True, extra="forbid"))


def check_event(api, event):
    known = _without_extensions(event) if api == "chat" else event
    # Pydantic refuses half of a surrogate pair, which a delta may hold.
    text = json.dumps(known, ensure_ascii=False).encode(errors="replace")
    _adapter("event", api).validate_json(text, strict=True, extra="forbid")


@functools.cache
def _adapter(kind, api):
    return TypeAdapter((REQUESTS if kind == "request" else EVENTS)[api])


def _without_extensions(value):
    if isinstance(value, dict):
        return {k: _without_extensions(v) for k, v in value.items() if k not in EXTENSIONS}
    return list(map(_without_extensions, value)) if isinstance(value, list) else value


def _read_through(value):
    """The SDKs type lists as `Iterable`, whose members pydantic checks only as they are read."""
    if isinstance(value, dict | list | Iterator):
        for each in value.values() if isinstance(value, dict) else value:
            _read_through(each)
