"""Puts streamed tool calls together, when neither `index` nor `id` can be relied on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agentconsole.providers import history
from agentconsole.providers.transport.stream import arguments_in, part, well_formed
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import ToolCall


@dataclass
class _Draft:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: JsonObject = field(default_factory=dict)  # Gemini's thought signature
    named_again: bool = False
    follows: "_Draft | None" = None

    @property
    def is_closed(self) -> bool:
        return (
            self.arguments.rstrip().endswith("}")
            and history.arguments_of(ToolCall(self.name, self.arguments)) is not None
        )

    @property
    def is_echo(self) -> bool:
        """Return True if this call only repeats the one before it.

        Some servers send a call in pieces and then again whole. It must not run twice.
        """
        first = self.follows
        if first is None or not first.id or self.id not in ("", first.id):
            return False
        return self._content == first._content

    @property
    def _content(self) -> tuple[str, JsonObject | None]:
        return self.name, history.arguments_of(ToolCall(self.name, self.arguments))


class CallAssembler:
    def __init__(self, tool_names: Collection[str]) -> None:
        self._tool_names = tool_names
        self._drafts: list[_Draft] = []
        self._by_index: dict[int, _Draft] = {}

    def feed(self, fragment: Any) -> None:
        function = part(fragment, "function", dict)
        index = None if fragment.get("index") is None else part(fragment, "index", int)
        call_id, name = str(fragment.get("id") or ""), part(function, "name", str)
        arguments = arguments_in(function)

        draft = self._addressed(index, call_id)
        if draft is None or self._opens_another(draft, call_id, name, arguments):
            draft = self._open(draft, call_id, name)
        elif name == draft.name:
            draft.named_again = draft.named_again or bool(name)
        else:
            draft.name += name
        if index is not None:
            self._by_index[index] = draft
        draft.id = draft.id or call_id
        draft.extra_content |= part(fragment, "extra_content", dict)
        if arguments.strip():
            draft.named_again = False
        draft.arguments += arguments

    def calls(self, model: str) -> list[ToolCall]:
        return [
            ToolCall(
                draft.name,
                well_formed(draft.arguments) if draft.arguments.strip() else "{}",
                draft.id,
                {"model": model, "extra_content": draft.extra_content}
                if draft.extra_content
                else None,
            )
            for draft in self._drafts
            if (draft.name or draft.arguments) and not draft.is_echo
        ]

    def _addressed(self, index: int | None, call_id: str) -> _Draft | None:
        if index is not None:
            return self._by_index.get(index)
        with_id = (each for each in reversed(self._drafts) if call_id and each.id == call_id)
        return next(with_id, self._drafts[-1] if self._drafts else None)

    def _opens_another(self, draft: _Draft, call_id: str, name: str, arguments: str) -> bool:
        if call_id and draft.id and call_id != draft.id:
            return bool(name) or draft.is_closed
        if name and draft.name and name != draft.name:
            # Or else it is the rest of a name that comes in pieces.
            is_rest = draft.name + name in self._tool_names or draft.name not in self._tool_names
            return bool(draft.arguments) or not is_rest
        # A name may be repeated in every fragment, so only new arguments show a new call.
        return bool(name or draft.named_again) and bool(arguments.strip()) and draft.is_closed

    def _open(self, previous: _Draft | None, call_id: str, name: str) -> _Draft:
        if previous and previous.named_again:
            name = name or previous.name
        self._drafts.append(draft := _Draft(call_id, name, follows=previous))
        return draft
