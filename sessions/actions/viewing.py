"""Records in the audit log who opened a session or a request, once for each person and day."""

from datetime import UTC
from uuid import UUID

from django.db import transaction

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.audit import chain
from agentconsole.audit.models import Entry
from agentconsole.core import clock
from sessions.actions.access import get_session, masked_title
from sessions.models import Session


def view_session(session_id: UUID | str, by: Person) -> Session:
    """Return a session that is about to be shown to this person, and record that."""
    session = get_session(session_id, by)
    record_view(session, by)
    return session


def record_view(
    session: Session,
    by: Person,
    *,
    interrupt_id: UUID | None = None,
    subject: str = "",
    tool: str = "",
) -> None:
    """Record a view of a session, or of one of its requests. A repeat costs one indexed read."""
    request = str(interrupt_id) if interrupt_id else None
    if by.role == Role.SERVICE or _is_recorded(session, by, request):
        return
    subject = subject or masked_title(session)
    with transaction.atomic():
        chain.lock()
        # An erasure holds this lock too. An entry that followed it would bring the customer back.
        if _is_recorded(session, by, request) or not Session.objects.filter(id=session.id).exists():
            return
        about = {"interrupt_id": request} if request else {}
        chain.record(
            "interrupt.viewed" if request else "session.viewed",
            by=by,
            subject=subject,
            session_id=session.id,
            agent=session.agent,
            tool=tool,
            customer_id=session.customer_id,
            details={"seq": session.last_seq, "customer_name": session.customer_name, **about},
        )


def _is_recorded(session: Session, by: Person, request: str | None) -> bool:
    midnight = clock.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    # An exact actor or action would let SQLite choose their indexes, which grow with the whole log.
    views = Entry.objects.filter(
        session_id=session.id, at__gte=midnight, action__endswith=".viewed"
    )
    return any(
        actor == by.name and (data or {}).get("interrupt_id") == request
        for actor, data in views.values_list("actor", "details__data")
    )
