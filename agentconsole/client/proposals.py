"""What a program tells the console about a call that it wants to make."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_facts
from agentconsole.sdk.context import DEFAULT_TIMEOUT, Customer

_RECENT_MESSAGES = 20
_LONGEST_MESSAGE = 8_000


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True, kw_only=True)
class Call:
    """The body of `POST interrupts`. One `key` is one call, however often it is sent."""

    agent: str
    conversation: str
    key: str
    tool: str
    args: JsonObject
    schema: JsonObject | None = None
    summary: str = ""
    facts: JsonObject = field(default_factory=dict)
    secret: Sequence[str] = ()
    locked: Sequence[str] = ()
    modifiable: bool = True
    timeout: float = DEFAULT_TIMEOUT
    customer: Customer | None = None
    metadata: JsonObject = field(default_factory=dict)
    messages: Sequence[Message] = ()


@dataclass(frozen=True, kw_only=True)
class Review:
    """How one tool's calls are shown to reviewers. Functions get the arguments as a mapping."""

    summary: str | Callable[[Mapping[str, Any]], str] = ""
    facts: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    secret: Collection[str] = ()
    locked: Collection[str] = ()
    modifiable: bool = True
    timeout: float = DEFAULT_TIMEOUT  # with no outcome this long after its start, a person is asked

    def applied(self, call: Call, values: Mapping[str, Any]) -> Call:
        """Return the call with this review's options.

        `values` are its arguments, which may be Python objects.
        """
        facts = self.facts(values) if self.facts else {}
        return replace(
            call,
            summary=self._headline(masking.mask_arguments(values, _names(self.secret))),
            facts=as_facts(facts),
            secret=_names(self.secret),
            locked=_names(self.locked),
            modifiable=self.modifiable and call.modifiable,
            timeout=self.timeout,
        )

    def _headline(self, values: Mapping[str, Any]) -> str:
        try:
            summary = self.summary
            return summary.format_map(values) if isinstance(summary, str) else summary(values)
        except Exception:  # a faulty summary never keeps a request from opening
            return ""


@dataclass(frozen=True)
class Conversation:
    name: str = ""
    customer: Customer | None = None
    metadata: JsonObject = field(default_factory=dict)
    messages: Sequence[Message] = ()

    def applied(self, call: Call) -> Call:
        messages = [each for each in self.messages or call.messages if each.content]
        return replace(
            call,
            conversation=self.name or call.conversation,
            customer=self.customer,
            metadata=as_facts(self.metadata),
            messages=[_shortened(each) for each in messages[-_RECENT_MESSAGES:]],
        )


_current: ContextVar[Conversation | None] = ContextVar("conversation", default=None)


@contextmanager
def conversation(
    name: str = "",
    *,
    customer: Customer | None = None,
    metadata: JsonObject | None = None,
    messages: Sequence[Message] = (),
) -> Iterator[None]:
    """Say which conversation, and whose, the guarded calls inside this block belong to."""
    token = _current.set(Conversation(name, customer, metadata or {}, messages))
    try:
        yield
    finally:
        _current.reset(token)


def current_conversation() -> Conversation:
    return _current.get() or Conversation()


def _names(names: Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _shortened(message: Message) -> Message:
    left_out = len(message.content) - _LONGEST_MESSAGE
    if left_out <= 0:
        return message
    content = f"{message.content[:_LONGEST_MESSAGE]}\n[{left_out:,} more characters were not sent]"
    return replace(message, content=content)
