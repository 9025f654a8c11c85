"""One reply from a stream of chat completion chunks."""

from collections.abc import Collection
from typing import Any

from agentconsole.providers.openai.chat.calls import CallAssembler
from agentconsole.providers.transport import failures
from agentconsole.providers.transport.stream import part, well_formed
from agentconsole.providers.usage import Tokens, count
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import ModelError, OnProgress, ReasoningDelta, Reply, TextDelta

_CUT_OFF = ("length", "max_tokens", "model_length")
_GAVE_UP = ("error", "abort", "insufficient_system_resource")


class ChunkAssembler:
    def __init__(self, model: str, tool_names: Collection[str], on_progress: OnProgress) -> None:
        self.tokens: Tokens | None = None
        self._model = model
        self._on_progress = on_progress
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._state: JsonObject = {}
        self._calls = CallAssembler(tool_names)
        self._finish = ""

    @property
    def is_whole(self) -> bool:
        return bool(self._finish)

    def feed(self, event: JsonObject) -> None:
        self.tokens = _tokens_in(event.get("usage")) or self.tokens  # each is a running total
        for choice in part(event, "choices", list):
            if part(choice, "index", int) == 0:
                self._take(part(choice, "delta", dict))
                if self._finish not in _CUT_OFF:
                    self._finish = part(choice, "finish_reason", str).lower() or self._finish

    def reply(self) -> Reply:
        if self._finish in _GAVE_UP:
            raise failures.broken(f"the server gave up on the reply ({self._finish})")
        if self._finish == "content_filter":
            raise ModelError("the server's content filter stopped the reply")
        return Reply(
            text=well_formed("".join(self._text)),
            calls=self._calls.calls(self._model),
            reasoning=well_formed("".join(self._reasoning)),
            truncated=self._finish in _CUT_OFF,
            provider_state={"model": self._model, **self._state} if self._state else None,
        )

    def _take(self, delta: JsonObject) -> None:
        for field in ("reasoning_content", "reasoning"):
            if delta_text := part(delta, field, str):
                self._state["reasoning_field"] = field
                self._reasoning.append(delta_text)
                self._on_progress(ReasoningDelta(delta_text))
                break  # some servers send the same text in both
        for detail in part(delta, "reasoning_details", list):
            _merge_detail(self._state.setdefault("reasoning_details", []), detail)
        if text := _text_in(delta) + part(delta, "refusal", str):
            self._text.append(text)
            self._on_progress(TextDelta(text))
        for fragment in part(delta, "tool_calls", list):
            self._calls.feed(fragment)


def _text_in(delta: JsonObject) -> str:
    if isinstance(content := delta.get("content"), list):
        return "".join(part(each, "text", str) for each in content)
    return part(delta, "content", str)


def _merge_detail(details: list[JsonObject], piece: Any) -> None:
    """Add a piece to its block of reasoning.

    OpenRouter streams each signed block in pieces, and wants it back whole.
    """
    kind = (part(piece, "type", str), piece.get("index"))
    last = details[-1] if details else {}
    if not last or (last.get("type"), last.get("index")) != kind or "data" in piece:
        details.append(last := {})
    for key, value in piece.items():
        if key in ("text", "summary"):
            last[key] = last.get(key, "") + part(piece, key, str)
        elif value or key not in last:
            last[key] = value


def _tokens_in(usage: Any) -> Tokens | None:
    prompt, output = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    if not (prompt or output):
        return None
    if prompt:  # Gemini counts its thinking, which is billed as output, only in the total
        output = max(output, count(usage, "total_tokens") - prompt)
    details = usage.get("prompt_tokens_details")
    read = count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens")
    return Tokens.of_prompt(prompt, output, read, count(details, "cache_write_tokens"))
