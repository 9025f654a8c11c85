"""Finds a session for someone, and records what they did to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.problems import Conflict, NotFound
from sessions.log.append import Log, locked_log
from sessions.log.session_secrets import SessionSecrets
from sessions.models import Mode, Session


def get_session(session_id: UUID | str, by: Person) -> Session:
    """Return a session that this person may see.

    A hidden one, such as another service's, is reported as not found rather than forbidden.
    """
    try:
        return Session.objects.visible_to(by).get(id=session_id)
    except (Session.DoesNotExist, ValidationError):
        raise NotFound(f"There is no session {str(session_id)[:40]}.") from None


@contextmanager
def steering(
    session_id: UUID | str,
    by: Person,
    permission: Permission = Permission.STEER,
    *,
    stops: bool = False,
) -> Iterator[Log]:
    """Lock a session that the console runs, for someone who may act on it."""
    require(by, permission)
    session = get_session(session_id, by)
    if not (stops and session.mode == Mode.GATEWAY):
        require_live(session)
    with locked_log(session.id) as log:
        yield log


def require_live(session: Session) -> None:
    if session.mode == Mode.OUTSIDE:
        raise Conflict("This session's agent runs elsewhere, so the console cannot steer it.")
    if session.mode == Mode.GATEWAY:
        raise Conflict(
            "This session's agent runs elsewhere and calls a gateway. It can only be stopped."
        )
    if session.mode == Mode.REHEARSAL:
        raise Conflict("This is a rehearsal, which cannot be changed.")


def masked_title(session: Session) -> str:
    """Return the title for an audit entry. It quotes the first message, which may hold a secret."""
    return SessionSecrets.of(session).mask(session.title)


def audit(action: str, session: Session, by: Person, **details: Any) -> None:
    chain.record(
        action,
        by=by,
        subject=masked_title(session),
        session_id=session.id,
        agent=session.agent,
        customer_id=session.customer_id,
        details={"seq": session.last_seq, "customer_name": session.customer_name, **details},
    )
