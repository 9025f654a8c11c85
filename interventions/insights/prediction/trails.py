"""Reduces a session to its finished calls and its requests, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import F

from interventions.insights.figures.turns import NOT_COPIED
from sessions.log import events
from sessions.models import EventRow, Session

REMEMBERED_CALLS = 2
HORIZON = 3  # "soon" is within this many tool calls


@dataclass(frozen=True)
class Moment:
    recent: tuple[str, ...]
    need: str | None  # the tool, or else the code, of the request that came soon after


@dataclass
class Trail:
    session: UUID
    agent: str
    calls: list[str] = field(default_factory=list)
    requests: dict[int, str] = field(default_factory=dict)  # by the number of calls before it

    @property
    def recent(self) -> tuple[str, ...]:
        return tuple(self.calls[-REMEMBERED_CALLS:])

    def moments(self) -> Iterator[Moment]:
        """Yield a moment for the session's start, and one for the end of each call."""
        for done in range(len(self.calls) + 1):
            soon = (self.requests[at] for at in range(done, done + HORIZON) if at in self.requests)
            recent = self.calls[max(0, done - REMEMBERED_CALLS) : done]
            yield Moment(tuple(recent), next(soon, None))


def trails(sessions: Sequence[Session], last_events: int) -> list[Trail]:
    found = {session.id: Trail(session.id, session.agent) for session in sessions}
    rows = EventRow.objects.filter(
        NOT_COPIED,
        session_id__in=list(found),
        type__in=[events.CallFinished.type, events.InterruptOpened.type],
        seq__gt=F("session__last_seq") - last_events,
    )
    for row in rows.order_by("session_id", "seq"):
        trail = found[row.session_id]
        match payload := row.event.payload:
            case events.CallFinished():
                trail.calls.append(payload.tool[:100])
            case events.InterruptOpened():
                trail.requests.setdefault(len(trail.calls), payload.tool or payload.code)
    return list(found.values())
