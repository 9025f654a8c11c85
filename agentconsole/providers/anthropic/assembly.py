"""One reply from a stream of Anthropic's events."""

from dataclasses import dataclass, field

from agentconsole.providers.anthropic.encoding import THINKING
from agentconsole.providers.transport import failures
from agentconsole.providers.transport.stream import part, well_formed
from agentconsole.providers.usage import Tokens, count
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import (
    ContextOverflow,
    ModelError,
    OnProgress,
    ReasoningDelta,
    Reply,
    TextDelta,
    ToolCall,
)

_FINISHED = ("end_turn", "tool_use", "stop_sequence")
_CUT_OFF = ("max_tokens", "pause_turn")
_STREAMED_FIELD = {"text": "text", "thinking": "thinking", "tool_use": "partial_json"}


@dataclass
class _Block:
    kind: str
    opening: JsonObject
    pieces: list[str] = field(default_factory=list)
    signature: str = ""

    @property
    def content(self) -> str:
        return well_formed("".join(self.pieces))


class BlockAssembler:
    """Builds a reply from Anthropic's events. It ignores unknown kinds, as Anthropic asks."""

    def __init__(self, model: str, on_progress: OnProgress) -> None:
        self.tokens: Tokens | None = None
        self._model = model
        self._on_progress = on_progress
        self._blocks: dict[int, _Block] = {}
        self._stop_reason = ""

    @property
    def is_whole(self) -> bool:
        return bool(self._stop_reason)

    def feed(self, event: JsonObject) -> None:
        match part(event, "type", str):
            case "message_start":
                self._count(part(event, "message", dict).get("usage"))
            case "content_block_start":
                opening = part(event, "content_block", dict)
                block = _Block(part(opening, "type", str), opening)
                self._blocks[part(event, "index", int)] = block
                self._extend(block, opening)
            case "content_block_delta":
                if (index := part(event, "index", int)) not in self._blocks:
                    raise failures.broken("the stream adds to a block that it never began")
                self._extend(self._blocks[index], part(event, "delta", dict))
            case "message_delta":
                reason = part(part(event, "delta", dict), "stop_reason", str)
                self._stop_reason = reason or self._stop_reason
                self._count(event.get("usage"))

    def reply(self) -> Reply:
        if self._stop_reason == "model_context_window_exceeded":
            raise ContextOverflow("the reply did not fit in the context window")
        if self._stop_reason == "refusal":
            raise ModelError("it declined to answer")
        if self._stop_reason not in (*_FINISHED, *_CUT_OFF):
            raise failures.broken(f"the reply stopped early ({self._stop_reason})")
        layout = [slot for block in self._blocks.values() if (slot := _slot(block))]
        has_thinking = any(slot["type"] in THINKING for slot in layout)
        return Reply(
            text="".join(block.content for block in self._of_kind("text")),
            calls=[_call(block) for block in self._of_kind("tool_use")],
            reasoning="".join(block.content for block in self._of_kind("thinking")),
            truncated=self._stop_reason in _CUT_OFF,
            provider_state={"model": self._model, "layout": layout} if has_thinking else None,
        )

    def _of_kind(self, kind: str) -> list[_Block]:
        return [block for block in self._blocks.values() if block.kind == kind]

    def _extend(self, block: _Block, delta: JsonObject) -> None:
        block.signature = part(delta, "signature", str) or block.signature
        if block.kind in _STREAMED_FIELD and (
            piece := part(delta, _STREAMED_FIELD[block.kind], str)
        ):
            block.pieces.append(piece)
            if block.kind != "tool_use":
                self._on_progress((TextDelta if block.kind == "text" else ReasoningDelta)(piece))

    def _count(self, usage: object) -> None:
        """Update the token counts.

        Each is a running total, and is left out while it is unchanged.
        """
        before = self.tokens or Tokens()
        tokens = Tokens(
            input=count(usage, "input_tokens") or before.input,
            output=count(usage, "output_tokens") or before.output,
            cache_read=count(usage, "cache_read_input_tokens") or before.cache_read,
            cache_write=count(usage, "cache_creation_input_tokens") or before.cache_write,
        )
        self.tokens = None if tokens == Tokens() else tokens


def _call(block: _Block) -> ToolCall:
    arguments = block.content or jsontext.dumps(part(block.opening, "input", dict))
    return ToolCall(part(block.opening, "name", str), arguments, part(block.opening, "id", str))


def _slot(block: _Block) -> JsonObject | None:
    match block.kind:
        case "text":
            return {"type": "text", "length": len(block.content)}
        case "tool_use":
            return {"type": "tool_use"}
        case "thinking" if block.signature:  # one that was cut off has none, and would be refused
            return {"type": "thinking", "thinking": block.content, "signature": block.signature}
        case "redacted_thinking":
            return {"type": "redacted_thinking", "data": part(block.opening, "data", str)}
    return None
