"""The messages and tool results that go with a call, and how many of them are sent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_text, jsonable

_RECENT_MESSAGES = 20
_LONGEST_MESSAGE = 8_000
_RECENT_RESULTS = 100
_LONGEST_RESULT = 500_000
_ALL_RESULTS_CHARS = 2_000_000


@dataclass(frozen=True)
class Message:
    """Something that was said, or with the role `tool`, what the tool `name` gave for `args`."""

    role: Literal["user", "assistant", "tool"]
    content: Any  # text. A tool's result may be any value
    name: str = ""
    _: KW_ONLY
    args: JsonObject | None = None
    tool_call_id: str = ""
    is_error: bool = False


def recent(messages: Sequence[Message]) -> list[Message]:
    """Keep the latest messages and the latest results, in order.

    They are counted apart, so that a run of lookups does not push out what the customer said.
    """
    kept: list[Message] = []
    said, results, room = 0, 0, _ALL_RESULTS_CHARS
    for message in reversed(list(_numbered(messages))):
        if message.role != "tool":
            if message.content and (said := said + 1) <= _RECENT_MESSAGES:
                kept.append(replace(message, content=_cut(message.content, _LONGEST_MESSAGE)))
        elif room > 0 and (results := results + 1) <= _RECENT_RESULTS:
            text = _cut(as_text(message.content), _LONGEST_RESULT)
            kept.append(replace(message, content=text, args=jsonable(message.args)))
            room -= len(text)
    return kept[::-1]


def _numbered(messages: Sequence[Message]) -> Iterator[Message]:
    """Models reuse their ids. A number tells a repeat from an earlier call that is not sent."""
    seen = Counter[str]()
    for message in messages:
        if call_id := message.tool_call_id:
            seen[call_id] += 1
        is_reused = seen[call_id] > 1
        yield replace(message, tool_call_id=f"{call_id}#{seen[call_id]}") if is_reused else message


def _cut(text: str, limit: int) -> str:
    left_out = len(text) - limit
    return f"{text[:limit]}\n[{left_out:,} more characters were not sent]" if left_out > 0 else text
