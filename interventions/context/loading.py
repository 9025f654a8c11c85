"""Reads from the database the part of a log that bears on one call."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, Literal
from uuid import UUID

from django.db.models import Q, QuerySet

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.transcript import Transcript
from sessions import files
from sessions.log import events
from sessions.log.events import FileRef
from sessions.log.reading import read_events
from sessions.models import EventRow, Session

_RECENT_EVENTS = 200
_MAX_OLDER_EVENTS = 100
_MAX_SEARCHED_IDS = 20
_MAX_FILE_BYTES = 8_000_000  # of all the large results that are read for one call
_MAX_SILENT_REPLIES = 60

_ABOUT_CALLS = (events.AgentReplied, events.CallRequested, events.CallStarted, events.CallFinished)
_TYPES = (*_ABOUT_CALLS, events.MessageReceived, events.InterruptResolved)


def transcript(session: Session, args: JsonObject, through: int | None = None) -> Transcript:
    """Read the latest events, and of the older ones those that mention one of the call's ids."""
    through = through or session.last_seq
    split = through - _RECENT_EVENTS
    found = read_events(session.id, after=split, through=through, types=_TYPES)
    if split > 0:
        kinds = [each.type for each in _TYPES]
        older = EventRow.objects.filter(session=session, type__in=kinds, seq__lte=split)
        found += (row.event for row in _older(older, args))
    room = _MAX_FILE_BYTES

    def read_file(file: FileRef) -> str:
        nonlocal room
        if file.size > room:
            return ""
        room -= file.size
        return files.load_text(session.id, file.key)

    by_seq = {event.seq: event for event in found}
    return Transcript.of((by_seq[seq] for seq in sorted(by_seq)), read_file)


def _older(rows: QuerySet[EventRow], args: JsonObject) -> list[EventRow]:
    wanted = list(dict.fromkeys(each.value for each in ids.mentions(args) if each.is_id))
    if not wanted:
        return []
    # A result that is stored apart, or that release 0.1.0 compressed, cannot be searched in SQL.
    unsearchable = Q(data__contains='"whole":') | Q(data__startswith="z")
    spelled = (jsontext.dumps(each)[1:-1] for each in wanted[:_MAX_SEARCHED_IDS])
    found = _newest(rows, _holding(spelled) | unsearchable)
    # A call's arguments and its result stand in different events.
    calls = [call_id for row in found for call_id in _calls_in(row)][:_MAX_OLDER_EVENTS]
    if not calls:
        return found
    return found + _newest(rows, _holding(f'"{each}"' for each in set(calls)))


def _newest(rows: QuerySet[EventRow], condition: Q) -> list[EventRow]:
    return list(rows.filter(condition).order_by("-seq")[:_MAX_OLDER_EVENTS])


def _holding(texts: Iterable[str]) -> Q:
    return reduce(or_, (Q(data__contains=each) for each in texts))


def _calls_in(row: EventRow) -> list[str]:
    match payload := row.event.payload:
        case events.AgentReplied():
            return [call.id for call in payload.calls]
        case events.CallRequested() | events.CallStarted() | events.CallFinished():
            return [payload.call_id]
    return []


@dataclass(frozen=True)
class Said:
    seq: int
    at: datetime
    side: Literal["customer", "staff", "agent"]
    by: str
    text: str
    files: int = 0


def last_said(session: Session, through: int | None = None) -> list[Said]:
    """Return the last two messages to the agent, and its replies on either side of the last."""
    rows = EventRow.objects.filter(session=session, seq__lte=through or session.last_seq)
    received = rows.filter(type=events.MessageReceived.type).order_by("-seq")[:2]
    said = _messages(received)
    last = said[0].seq if said else 0
    replies: dict[bool, Said] = {}
    for row in rows.filter(type=events.AgentReplied.type).order_by("-seq")[:_MAX_SILENT_REPLIES]:
        reply = row.event.payload
        if isinstance(reply, events.AgentReplied) and reply.text.strip():
            replies.setdefault(row.seq > last, Said(row.seq, row.at, "agent", reply.by, reply.text))
            if row.seq < last:
                break
    return sorted([*said, *replies.values()], key=lambda each: each.seq)


def from_the_customer(session_id: UUID, after: int, through: int) -> list[Said]:
    """Return the customer's messages in a stretch of the log, oldest first."""
    rows = EventRow.objects.filter(session_id=session_id, seq__gt=after, seq__lte=through)
    received = rows.filter(type=events.MessageReceived.type).order_by("seq")
    return [each for each in _messages(received) if each.side == "customer"]


def _messages(rows: Iterable[EventRow]) -> list[Said]:
    return [
        Said(row.seq, row.at, message.author, message.by, message.text, len(message.files))
        for row in rows
        if isinstance(message := row.event.payload, events.MessageReceived)
    ]


def secret_values(*session_ids: UUID) -> list[Any]:
    """Return the secret arguments of some sessions' latest calls, which a message may repeat."""
    kinds = [events.AgentReplied.type, events.CallRequested.type]
    rows = EventRow.objects.filter(session_id__in=session_ids, type__in=kinds)
    found = _newest(rows, Q(data__contains='"secret":') | Q(data__startswith="z"))
    return Transcript.of((row.event for row in found), lambda _: "").secret_values
