"""The page of one session, and the pieces with which its script keeps it current."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid
from sessions import actions, registry
from sessions.models import Mode, Session
from sessions.pages.details import Details
from sessions.timeline import stretches
from sessions.timeline.stretches import Stretch


@require_safe
@page(Permission.READ)
def session_page(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    """Show the end of a session, the session as it was `?at=` an event, or the event `?line=`."""
    session = actions.view_session(session_id, by=person)
    at = _seq(request, "at", session)
    line = None if at else _seq(request, "line", session)
    if line:
        stretch = stretches.around(session.id, line, session.last_seq)
    else:
        stretch = stretches.ending_at(session.id, at or session.last_seq)
    is_past = at is not None or stretch.through < session.last_seq
    context = _context(session, person, stretch, is_past=is_past)
    context["found"] = line and stretch.item_of(line)
    return render(request, "sessions/session.html", context)


@require_safe
@page(Permission.READ)
def steps(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    """Render the timeline items up to `?through=`, or an update from `?from=` on.

    An update also holds the other parts of the page that may have changed.
    """
    session = actions.view_session(session_id, by=person)
    if through := _seq(request, "through", session):
        template, stretch = "steps", stretches.ending_at(session.id, through)
    else:
        anchor = _seq(request, "from", session) or 1
        template, stretch = "update", stretches.since(session.id, anchor, session.last_seq)
    return render(request, f"sessions/{template}.html", _context(session, person, stretch))


def _seq(request: HttpRequest, name: str, session: Session) -> int | None:
    if not (text := request.GET.get(name, "").strip()):
        return None
    if not (text.isdecimal() and len(text) < 12 and int(text) > 0):
        raise Invalid.field(name, "must be the number of an event, from 1")
    return min(int(text), session.last_seq)


def _context(
    session: Session, person: Person, stretch: Stretch, *, is_past: bool = False
) -> dict[str, Any]:
    runs_here = session.mode == Mode.LIVE
    agent = registry.agents().get(session.agent)
    return {
        "session": session,
        "stretch": stretch,
        "details": Details(session, stretch.through, person),
        "is_past": is_past,
        "if_busy": agent.if_busy if agent else "queue",
        "may_steer": runs_here and not is_past and person.may(Permission.STEER),
        "may_stop_calls": session.mode == Mode.GATEWAY
        and not is_past
        and person.may(Permission.STEER),
        "may_fork": runs_here and person.may(Permission.START_SESSIONS),
        "may_flag": session.mode != Mode.REHEARSAL and person.may(Permission.DECIDE),
        "is_mine": session.taken_over_by == person.name,
    }
