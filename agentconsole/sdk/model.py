"""The messages, requests and replies that pass between the runner and a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Protocol, runtime_checkable

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.evidence import File


@dataclass(frozen=True)
class ToolCall:
    """A model's call of a tool.

    In a `Reply` the id is the provider's, and may be empty. In a history it is ours.
    """

    name: str
    arguments: str  # the model's own text, which may not be JSON
    id: str = ""
    provider_state: JsonObject | None = None


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: Sequence[File] = ()


@dataclass(frozen=True)
class AssistantMessage:
    text: str
    calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    model: str = ""
    provider_state: JsonObject | None = None


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    tool: str
    text: str
    is_error: bool = False


Message = UserMessage | AssistantMessage | ToolResult


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: JsonObject


@dataclass(frozen=True)
class ModelRequest:
    """One request to a model. Every call in `messages` is followed by its result, in order."""

    instructions: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    allows_calls: bool = True  # if not, the tools only explain the history
    settings: Mapping[str, Any] = field(default_factory=dict)
    requires_images: bool = False  # if so, fail rather than go on without an image


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # the cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: Decimal | None = None


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    usage: Usage = Usage()
    model: str = ""  # the one that answered, which may be a fallback
    truncated: bool = False  # cut off by the token limit, so its calls are not run
    provider_state: JsonObject | None = None  # stored, and given back with the message


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    text: str


@dataclass(frozen=True)
class AttemptFailed:
    """An attempt failed. What it streamed must be discarded, and another attempt follows."""

    model: str
    error: str
    retry_in: float = 0.0
    transient: bool = True  # if not, the request was at fault, which is no sign of an outage


Progress = TextDelta | ReasoningDelta | AttemptFailed
OnProgress = Callable[[Progress], None]


class ModelError(Exception):
    """The model gave no reply. `transient` means that asking later may work."""

    def __init__(
        self, message: str, *, transient: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after


class ContextOverflow(ModelError):
    """The request is longer than the model takes."""


@runtime_checkable
class Model(Protocol):
    @property
    def name(self) -> str: ...

    async def complete(self, request: ModelRequest, on_progress: OnProgress) -> Reply:
        """Return one whole reply, after any retries, or raise `ModelError`."""
