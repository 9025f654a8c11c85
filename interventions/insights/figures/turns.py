"""Whether each finished turn needed a person, read from the log."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q

from agentconsole.accounts.models import Person
from interventions.insights.scope import Scope
from sessions.log import events
from sessions.models import EventRow, Mode, Session

MAX_SESSIONS = 5000

_TYPES = [events.TurnFinished.type, events.InterruptOpened.type, events.ConversationTakenOver.type]

# A fork begins with copies of its original's events, which must not count twice.
NOT_COPIED = Q(session__forked_at=None) | Q(seq__gt=F("session__forked_at"))


@dataclass(frozen=True)
class TurnFigures:
    session: UUID
    seq: int
    at: datetime
    needed_person: bool


def finished_turns(scope: Scope, by: Person) -> tuple[list[TurnFigures], bool]:
    """Return the finished turns, newest first, and whether older sessions were left out.

    A sub-agent's work is part of its root's turn, unless it is the chosen agent.
    """
    since, until = scope.span
    live = Session.objects.visible_to(by).filter(mode=Mode.LIVE)
    sessions = live.filter(updated_at__gte=since, created_at__lte=until)
    chosen = sessions.filter(agent=scope.agent) if scope.agent else sessions.filter(parent=None)
    counted = set(chosen.order_by("-created_at").values_list("id", flat=True)[:MAX_SESSIONS])
    children = sessions.filter(root_id__in=counted).values_list("id", "root_id")
    roots = dict(children)
    rows = EventRow.objects.filter(
        NOT_COPIED, session_id__in=counted | roots.keys(), type__in=_TYPES, at__lte=until
    )
    turns = []
    needing: set[UUID | None] = set()
    for session, seq, kind, at in rows.order_by("at", "seq").values_list(
        "session_id", "seq", "type", "at"
    ):
        if kind != events.TurnFinished.type:
            needing |= {session, roots.get(session)}
        elif session in counted:
            if at >= since:
                turns.append(TurnFigures(session, seq, at, session in needing))
            needing.discard(session)
    return turns[::-1], len(counted) == MAX_SESSIONS
