"""Puts a response's output items together, when neither `output_index` nor `id` can be relied on.

An item can come up to three times: in pieces, whole when it is done, and in the last event.
Servers leave out any of these.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from agentconsole.providers.transport.stream import arguments_in, part, well_formed
from agentconsole.runtime.jsontext import JsonObject


@dataclass(eq=False)
class Item:
    kind: str
    index: Any = None
    id: str = ""
    call_id: str = ""
    name: str = ""
    phase: str = ""
    pieces: list[str] = field(default_factory=list)
    whole: str = ""
    sealed: JsonObject = field(default_factory=dict)  # reasoning, as it must be sent back
    is_done: bool = False
    is_cut_off: bool = False

    @property
    def text(self) -> str:
        """A message's text, the readable part of reasoning, or a call's arguments."""
        return well_formed(self.whole or "".join(self.pieces))

    def describe(self, given: JsonObject) -> None:
        self.id = part(given, "id", str) or self.id
        self.call_id = part(given, "call_id", str) or self.call_id
        self.name = part(given, "name", str) or self.name
        self.phase = part(given, "phase", str) or self.phase

    def finish(self, given: JsonObject) -> None:
        """Take a whole copy of the item. The first is kept, and a later one only fills its gaps."""
        self.is_cut_off = self.is_cut_off or part(given, "status", str) == "incomplete"
        if self.kind == "reasoning":
            self.sealed = self.sealed or _sealed(part(given, "id", str) or self.id, given)
        if self.is_done and self.text:
            return
        self.describe(given)
        self.is_done = True
        if self.kind == "function_call":
            self.whole = arguments_in(given) or self.whole
        elif self.kind == "message":
            self.whole = "".join(_texts(given, "content")) or self.whole
        elif self.kind == "reasoning":
            texts = _texts(given, "summary") or _texts(given, "content")
            self.whole = "\n\n".join(texts) or self.whole


class ItemAssembler:
    def __init__(self) -> None:
        self._items: list[Item] = []

    def begin(self, event: JsonObject) -> None:
        given = part(event, "item", dict)
        item = self._add(part(given, "type", str), event.get("output_index"))
        item.describe(given)

    def unfinished(self, kind: str, item_id: str, index: Any) -> Item:
        """Find the item that an event is about, or add one if the server never announced it."""
        items = [each for each in self._items if each.kind == kind and not each.is_done]
        named = [each for each in items if item_id and each.id == item_id]
        if len(named) == 1:
            return named[0]
        items = [each for each in items if index is None or each.index in (index, None)]
        item = items[-1] if items else self._add(kind, index)
        item.id = item.id or item_id
        return item

    def finish(self, event: JsonObject) -> None:
        given = part(event, "item", dict)
        kind, item_id = part(given, "type", str), part(given, "id", str)
        self.unfinished(kind, item_id, event.get("output_index")).finish(given)

    def finish_all(self, output: list[Any]) -> None:
        """Match the last event's items to the streamed ones, by id or else by their order."""
        streamed, seen = self.items(), Counter[str]()
        for given in output:
            kind, item_id = part(given, "type", str), part(given, "id", str)
            alike = [each for each in streamed if each.kind == kind]
            named = [each for each in alike if item_id and each.id == item_id]
            found = named if len(named) == 1 else alike[seen[kind] :]
            seen[kind] += 1
            (found[0] if found else self._add(kind, None)).finish(given)

    def items(self) -> list[Item]:
        """Return the items without duplicates, so that a call that was sent twice runs once."""
        distinct: dict[object, Item] = {}
        for item in self._items:
            has_id = item.id or item.call_id
            key = (item.kind, item.id, item.call_id, item.name, item.text) if has_id else item
            distinct.setdefault(key, item)
        return list(distinct.values())

    def _add(self, kind: str, index: Any) -> Item:
        self._items.append(item := Item(kind, index))
        return item


def _texts(given: JsonObject, key: str) -> list[str]:
    parts = part(given, key, list)
    return [part(each, "text", str) or part(each, "refusal", str) for each in parts]


def _sealed(item_id: str, given: JsonObject) -> JsonObject:
    """Return a reasoning item as it must be sent back, or {} if it has no content.

    The server would look for an empty one in its own store.
    """
    encrypted, plain = part(given, "encrypted_content", str), _texts(given, "content")
    if not (item_id and (encrypted or plain)):
        return {}
    summary = [{"type": "summary_text", "text": text} for text in _texts(given, "summary")]
    sealed: JsonObject = {"type": "reasoning", "id": item_id, "summary": summary}
    if encrypted:
        return sealed | {"encrypted_content": encrypted}
    return sealed | {"content": [{"type": "reasoning_text", "text": text} for text in plain]}
