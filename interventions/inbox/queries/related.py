"""Finds what a reviewer should see beside a request: related requests and earlier writes."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from agentconsole.accounts.models import Person
from interventions import lookup
from interventions.models import Interrupt
from sessions.log.events import CallFinished, CallStarted
from sessions.log.reading import read_events
from sessions.models import Session

_MAX_RECENT = 5
_MAX_ANCESTORS = 10
_NOTHING_HAPPENED = ("error", "denied", "invalid", "simulated")


@dataclass(frozen=True)
class EarlierWrite:
    session_id: UUID
    at: datetime
    certain: bool  # if False, the write started but its outcome is unknown
    same_args: bool


def same_customer(interrupt: Interrupt, *, by: Person) -> list[Interrupt]:
    """Return the customer's other requests, the latest first."""
    if not interrupt.customer_id:
        return []
    theirs = Interrupt.objects.visible_to(by).filter(customer_id=interrupt.customer_id)
    others = lookup.with_people(theirs).exclude(id=interrupt.id)
    return list(others.order_by("-opened_at")[:_MAX_RECENT])


def earlier_write(interrupt: Interrupt, *, by: Person) -> EarlierWrite | None:
    """For a request in a fork, find where the original session ran this call.

    That run may have come before or after the request opened. A run with the same arguments is
    preferred. One with other arguments counts only after the fork point, where it may be this same
    call, modified.
    """
    if interrupt.args is None or interrupt.effect == "read":
        return None
    session, sessions = interrupt.session, Session.objects.visible_to(by)
    fork = sessions.get(id=session.root_id) if session.root_id else session
    found: list[EarlierWrite] = []
    for _ in range(_MAX_ANCESTORS):
        if (original := fork.forked_from) is None:
            break
        for each in sessions.filter(Q(id=original.id) | Q(parent=original)).only("id"):
            since = (fork.forked_at or 0) if each.id == original.id else None
            found += _writes(each.id, interrupt, since)
        fork = original
    return max(found, key=lambda each: (each.same_args, each.certain, each.at), default=None)


def _writes(session_id: UUID, interrupt: Interrupt, since: int | None) -> list[EarlierWrite]:
    events = read_events(session_id, types=[CallStarted, CallFinished])
    ends = {e.payload.call_id: e.payload for e in events if isinstance(e.payload, CallFinished)}
    found = []
    for event in events:
        start = event.payload
        if not isinstance(start, CallStarted) or start.effect == "read":
            continue
        end = ends.get(start.call_id)
        if end and (end.tool != interrupt.tool or end.outcome in _NOTHING_HAPPENED):
            continue
        if not end and start.tool_version != interrupt.tool_version:
            continue
        same = start.args in (interrupt.args, interrupt.proposed_args)
        if same or (since is not None and event.seq > since):
            found.append(
                EarlierWrite(session_id, event.at, bool(end and end.outcome == "ok"), same)
            )
    return found
