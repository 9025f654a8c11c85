"""Gives a call back to its agent undecided, so that it reads the customer's new message."""

from uuid import UUID

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict
from interventions import audit_entries, authority, lookup, notes
from interventions.models import Action, Interrupt, Kind, Status
from interventions.requests import closing
from sessions import stopping
from sessions.log.append import locked_log
from sessions.log.events import TurnAborted
from sessions.models import Session

_ENDED = "The customer has written again, so a reviewer gave its call back."


def is_offered(interrupt: Interrupt) -> bool:
    return interrupt.is_open and interrupt.kind == Kind.APPROVAL and bool(interrupt.unread_message)


def give_back(interrupt_id: lookup.InterruptId, *, by: Person, comment: str = "") -> Interrupt:
    """Withdraw this call, and every other call of its conversation that the message has overtaken.

    An agent reads messages only once all its calls have results. Nothing is rejected, so it may
    propose the same calls again.
    """
    require(by, Permission.DECIDE)
    comment = notes.checked_text(comment, "comment")
    with transaction.atomic():  # which keeps the root's lock, and so the whole family's
        with lookup.locked_open(interrupt_id, by) as (log, interrupt):
            if not is_offered(interrupt):
                raise Conflict("A call can be given back only if the customer has written since.")
            authority.require(by, interrupt, Action.REJECT)
        family = Interrupt.objects.open().filter(session__in=Session.objects.family(log.root.id))
        overtaken = [each for each in family.order_by("opened_seq") if is_offered(each)]
        for each in overtaken:
            _withdraw(each, by, comment)
        for session_id in {_branch(each.session) for each in overtaken if each.session.root_id}:
            _end_sub_agent(session_id, by)
    return lookup.get_interrupt(interrupt.id, by)


def _withdraw(interrupt: Interrupt, by: Person, comment: str) -> None:
    with locked_log(interrupt.session_id) as log:
        interrupt.session = log.session
        closing.resolve(log, interrupt, Status.CANCELLED, by=by, comment=comment)
        audit_entries.record(
            "interrupt.given_back",
            interrupt,
            by=by,
            summary=f"The customer wrote: “{interrupt.unread_text}”",
            comment=comment,
        )


def _branch(session: Session) -> UUID:
    """Return the sub-agent that the root itself started, at or above this one."""
    while session.parent and session.parent_id != session.root_id:
        session = session.parent
    return session.id


def _end_sub_agent(session_id: UUID, by: Person) -> None:
    """A sub-agent never reads the customer's messages, so the task goes back to the root."""
    with locked_log(session_id) as log:
        log.append(TurnAborted(reason="preempted", detail=_ENDED))
        stopping.stop(log, "preempted", by.name)
