"""Picks out the lines by which a session can be found, with its secrets masked."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentconsole.core.search.words import fold
from agentconsole.runtime import embedded_json, jsontext
from agentconsole.runtime.jsontext import JsonObject
from sessions.log import events
from sessions.log.events import Event, Payload
from sessions.log.session_secrets import SessionSecrets
from sessions.models import SearchLine, Session

Kind = SearchLine.Kind

EVENT_TYPES = (
    events.MessageReceived,
    events.AgentReplied,
    events.TurnFinished,
    events.ConversationHandedBack,
    events.CallRequested,
    events.CallStarted,
    events.InterruptOpened,
    events.InterruptResolved,
)
_MAX_CHARS = 100_000


def of_events(session: Session, log: Iterable[Event], secrets: SessionSecrets) -> list[SearchLine]:
    """Return the lines of these events. Of those that repeat each other, only the first is kept."""
    found: dict[tuple[str, str, str | None], SearchLine] = {}
    for event in log:
        request = getattr(event.payload, "interrupt_id", None)
        for kind, author, text in _texts(session, event.payload.masked()):
            if text := secrets.mask(text).strip():
                line = _line(session, kind, text, seq=event.seq, by=author, interrupt_id=request)
                found.setdefault((kind, text, request), line)
    return list(found.values())


def of_metadata(session: Session, secrets: SessionSecrets) -> list[SearchLine]:
    pairs = {secrets.mask(f"{key}={value}") for key, value in _flattened(session.metadata)}
    return [_line(session, Kind.METADATA, pair) for pair in pairs]


def _texts(session: Session, payload: Payload) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, the author and the text of each line of an event."""
    match payload:
        case events.MessageReceived():
            customer = session.customer_name or session.customer_id or "Customer"
            author = customer if payload.author == "customer" else payload.by or payload.author
            yield Kind.SAID, author, " ".join([payload.text, *(f.name for f in payload.files)])
        case events.AgentReplied():
            yield Kind.SAID, payload.by or session.agent, payload.text
            for call in payload.calls:
                args = next(iter(embedded_json.parse(call.arguments)), call.arguments)
                yield Kind.CALL, session.agent, _call(call.tool, args)
        case events.TurnFinished():
            yield Kind.SAID, payload.by or session.agent, payload.text
        case events.ConversationHandedBack():
            yield Kind.SAID, payload.by, payload.note
        case events.CallRequested(args=args) if args:
            yield Kind.CALL, session.agent, _call(payload.name, args)
        case events.CallStarted(args=args) if args:
            yield Kind.CALL, session.agent, _call("", args)
        case events.InterruptOpened():
            yield Kind.CALL, session.agent, _call(payload.summary, payload.args)
        case events.InterruptResolved():
            yield Kind.SAID, payload.by or "", payload.comment
            yield Kind.CALL, payload.by or "", _call("", payload.args or payload.value)


def _call(name: str, args: Any) -> str:
    values = (f"{key}: {value}" if key else value for key, value in _flattened(args))
    return f"{name} {', '.join(values)}"


def _flattened(whole: JsonObject | Any) -> Iterator[tuple[str, str]]:
    """Yield each value with its key, such as `address.city`. A list's items share the key."""
    parts = [("", whole)]
    while parts:
        key, part = parts.pop()
        if isinstance(part, dict):
            parts += [(f"{key}.{name}" if key else name, part[name]) for name in reversed(part)]
        elif isinstance(part, list):
            parts += [(key, item) for item in reversed(part)]
        elif part is not None:
            yield key, part if isinstance(part, str) else jsontext.dumps_exactly(part)


def _line(session: Session, kind: str, text: str, **columns: Any) -> SearchLine:
    text = text[:_MAX_CHARS]
    return SearchLine(session=session, kind=kind, text=text, folded=fold(text), **columns)
