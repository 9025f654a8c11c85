"""One reply from a stream of Responses events."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentconsole.providers.openai.responses.items import Item, ItemAssembler
from agentconsole.providers.transport import failures
from agentconsole.providers.transport.stream import arguments_in, part
from agentconsole.providers.usage import Tokens, count
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import (
    ModelError,
    OnProgress,
    ReasoningDelta,
    Reply,
    TextDelta,
    ToolCall,
)

_PARAGRAPH = "\n\n"
_PHASES = ("commentary", "final_answer")
_CUT_OFF = ("max_output_tokens", "max_tokens", "")


class ResponseAssembler:
    """Builds a reply from Responses events. It ignores events and items of unknown kinds."""

    def __init__(self, model: str, on_progress: OnProgress) -> None:
        self.tokens: Tokens | None = None
        self._model = model
        self._on_progress = on_progress
        self._items = ItemAssembler()
        self._last_shown: dict[str, tuple[Item, int]] = {}
        self._status = ""
        self._reason = ""

    @property
    def is_whole(self) -> bool:
        return bool(self._status)

    def feed(self, event: JsonObject) -> None:
        match kind := part(event, "type", str).removeprefix("response."):
            case "output_item.added":
                self._items.begin(event)
            case "output_text.delta" | "refusal.delta":
                self._show(self._item("message", event), event)
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self._show(self._item("reasoning", event), event)
            case "function_call_arguments.delta":
                self._item("function_call", event).pieces.append(part(event, "delta", str))
            case "function_call_arguments.done":
                self._item("function_call", event).whole = arguments_in(event)
            case "output_item.done":
                self._items.finish(event)
            case "completed" | "incomplete" | "failed":
                self._end(kind, part(event, "response", dict))
            case "error":
                raise failures.error_in_stream(event)

    def reply(self) -> Reply:
        if self._reason == "content_filter":
            raise ModelError("the server's content filter stopped the reply")
        if self._status not in ("completed", "incomplete") or self._reason not in _CUT_OFF:
            raise failures.broken(f"the reply stopped early ({self._reason or self._status})")
        items = self._items.items()
        calls = [
            each for each in items if each.kind == "function_call" and (each.name or each.text)
        ]
        layout = list(_layout(items, calls))
        has_state = any("id" in slot or "phase" in slot for slot in layout)
        return Reply(
            text=_joined(items, "message"),
            calls=[
                ToolCall(each.name, each.text if each.text.strip() else "{}", each.call_id)
                for each in calls
            ],
            reasoning=_joined(items, "reasoning"),
            truncated=self._status == "incomplete" or any(each.is_cut_off for each in calls),
            provider_state={"model": self._model, "items": layout} if has_state else None,
        )

    def _item(self, kind: str, event: JsonObject) -> Item:
        return self._items.unfinished(kind, part(event, "item_id", str), event.get("output_index"))

    def _show(self, item: Item, event: JsonObject) -> None:
        """Add a text delta, and stream it.

        Each message and each summary part starts a paragraph.
        """
        if not (piece := part(event, "delta", str)):
            return
        place = (item, part(event, "summary_index", int))
        is_new_part = self._last_shown.get(item.kind, place) != place
        self._last_shown[item.kind] = place
        text = _PARAGRAPH + piece if is_new_part else piece
        item.pieces.append(text if item.pieces else piece)
        self._on_progress((TextDelta if item.kind == "message" else ReasoningDelta)(text))

    def _end(self, kind: str, response: JsonObject) -> None:
        if response.get("error"):
            raise failures.error_in_stream(response["error"])
        self._items.finish_all(part(response, "output", list))
        self.tokens = _tokens_in(response.get("usage"))
        self._reason = part(part(response, "incomplete_details", dict), "reason", str)
        # Some servers end every stream with `response.completed`, whatever the status.
        self._status = (part(response, "status", str) or kind) if kind == "completed" else kind


def _joined(items: Sequence[Item], kind: str) -> str:
    return _PARAGRAPH.join(each.text for each in items if each.kind == kind and each.text)


def _layout(items: Sequence[Item], calls: Sequence[Item]) -> Iterator[JsonObject]:
    """Yield the layout of a reply's items, to send back in later requests.

    The server pairs reasoning with later items by their ids, so either all ids go back or none.
    """
    reasoning = [each for each in items if each.kind == "reasoning"]
    keeps_reasoning = bool(reasoning) and all(each.sealed for each in reasoning)
    start = 0
    for item in items:
        slot: JsonObject = {"type": item.kind}
        if keeps_reasoning and item.id:
            slot["id"] = item.id
        if item.kind == "reasoning" and keeps_reasoning:
            yield item.sealed
        elif item in calls:
            yield slot
        elif item.kind == "message" and item.text:
            end = start + len(item.text)
            phase = {"phase": item.phase} if item.phase in _PHASES else {}
            yield slot | {"start": start, "end": end} | phase
            start = end + len(_PARAGRAPH)


def _tokens_in(usage: Any) -> Tokens | None:
    prompt, output = count(usage, "input_tokens"), count(usage, "output_tokens")
    if not (prompt or output):
        return None
    details = usage.get("input_tokens_details")
    read, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
    return Tokens.of_prompt(prompt, output, read, written)
