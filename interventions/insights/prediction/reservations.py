"""Reserving a session decides who gets its next request, and nothing about the request itself."""

from datetime import timedelta
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.problems import Conflict, Forbidden, NotFound
from agentconsole.core.realtime import topics
from interventions import audit_entries
from interventions.insights.models import Reservation
from interventions.models import Interrupt
from sessions.actions import get_session
from sessions.actions.access import masked_title
from sessions.log.append import locked_log
from sessions.models import Mode, Session

HELD_FOR = timedelta(minutes=15)


def reserve(session_id: UUID, *, by: Person) -> Reservation:
    require(by, Permission.DECIDE)
    with locked_log(get_session(session_id, by).id) as log:
        if log.session.mode == Mode.REHEARSAL:
            raise NotFound(f"There is no session {session_id}.")
        if (held := _held(session_id)) and held.person != by:
            raise Conflict(f"{held.person.name} has already reserved this session.")
        reservation = Reservation(session=log.session, person=by, until=clock.now() + HELD_FOR)
        reservation.save()
        _record("session.reserved", log.session, by)
    return reservation


def release(session_id: UUID, *, by: Person) -> None:
    require(by, Permission.DECIDE)
    with locked_log(get_session(session_id, by).id) as log:
        if held := _held(session_id):
            if held.person != by and not by.may(Permission.SUPERVISE):
                raise Forbidden(f"Only {held.person.name} or a supervisor can release this.")
            held.delete()
            _record("session.released", log.session, by)


def take(interrupt: Interrupt) -> Person | None:
    """Use up the session's reservation, if it has one, and return who made it.

    Routing calls this as a request opens, under the session's lock.
    """
    held = _held(interrupt.session_id, interrupt.session.root_id)
    if held is None:
        return None
    held.delete()
    return held.person


def _held(session_id: UUID, root_id: UUID | None = None) -> Reservation | None:
    where = "session_id IN (%s, %s) AND until > %s ORDER BY session_id"
    return sql.first(Reservation, where, session_id, root_id or session_id, clock.now())


def _record(action: str, session: Session, by: Person) -> None:
    topics.announce("predictions")
    audit_entries.record_call(action, session, "", masked_title(session), by=by)
