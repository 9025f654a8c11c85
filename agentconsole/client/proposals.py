"""What a program tells the console about a call that it wants to make."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from agentconsole.client.messages import Message, recent
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_facts, as_text
from agentconsole.sdk.context import DEFAULT_TIMEOUT, Customer
from agentconsole.sdk.evidence import Evidence, Text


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
    preview: str = ""
    evidence: Sequence[Evidence] = ()


@dataclass(frozen=True, kw_only=True)
class Review:
    """How one tool's calls are shown to reviewers. Functions get the arguments as a mapping."""

    summary: str | Callable[[Mapping[str, Any]], str] = ""
    facts: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    preview: Callable[[Mapping[str, Any]], object] | None = None
    evidence: Callable[[Mapping[str, Any]], Evidence | Iterable[Evidence] | None] | None = None
    secret: Collection[str] = ()
    locked: Collection[str] = ()
    modifiable: bool = True
    timeout: float = DEFAULT_TIMEOUT  # with no outcome this long after its start, a person is asked

    @property
    def secret_names(self) -> list[str]:
        return _names(self.secret)

    def applied(self, call: Call, values: Mapping[str, Any]) -> Call:
        """Return the call with this review's options.

        `values` are its arguments, which may be Python objects.
        """
        facts = self.facts(values) if self.facts else {}
        preview, evidence = self._preview_and_evidence(values)
        return replace(
            call,
            preview=preview,
            evidence=evidence,
            summary=self._headline(masking.mask_arguments(values, self.secret_names)),
            facts=as_facts(facts),
            secret=self.secret_names,
            locked=_names(self.locked),
            modifiable=self.modifiable and call.modifiable,
            timeout=self.timeout,
        )

    def _preview_and_evidence(self, values: Mapping[str, Any]) -> tuple[str, list[Evidence]]:
        preview = ""
        try:
            preview = as_text(self.preview(values)) if self.preview else ""
            found = (self.evidence(values) if self.evidence else None) or ()
            return preview, [found] if isinstance(found, Evidence) else list(found)
        except Exception as error:  # the reviewer can still decide, and is told of the failure
            text = f"{type(error).__name__}: {error}"
            return preview, [Text(text, "The preview or the evidence failed")]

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
        messages = self.messages or call.messages
        if not any(each.role == "tool" for each in messages):  # keep an adapter's results
            messages = [*(each for each in call.messages if each.role == "tool"), *messages]
        return replace(
            call,
            conversation=self.name or call.conversation,
            customer=self.customer,
            metadata=as_facts(self.metadata),
            messages=recent(messages),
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
