"""Legal holds. They change under the audit chain's lock, which every deletion also takes."""

from contextlib import ExitStack
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.problems import Invalid, NotFound
from interventions.retention.models import LegalHold
from sessions.log.append import locked_log
from sessions.models import Session


def list_holds(*, by: Person) -> QuerySet[LegalHold]:
    require(by, Permission.READ_SETTINGS)
    return LegalHold.objects.select_related("placed_by__user").order_by("-pk")


def place_hold(
    *, reason: str, customer: str = "", session: UUID | None = None, by: Person
) -> LegalHold:
    require(by, Permission.ADMINISTER)
    customer, reason = customer.strip(), reason.strip()
    if bool(customer) == bool(session):
        raise Invalid.field("customer", "Give either a customer or a session.")
    if not reason:
        raise Invalid.field("reason", "Say why, such as the number of the case.")
    if session and not Session.objects.filter(id=session).exists():
        raise Invalid.field("session", "There is no such session.")
    with transaction.atomic(), ExitStack() as locks:
        hold = LegalHold(customer_id=customer, reason=reason, placed_by=by)
        if session:
            held = locks.enter_context(locked_log(session)).session
            hold.session, hold.customer_id = held, held.customer_id
        hold.save()
        _record("hold.placed", hold, by)
    return hold


@transaction.atomic
def release_hold(hold_id: int, *, by: Person) -> None:
    require(by, Permission.ADMINISTER)
    chain.lock()
    hold = LegalHold.objects.filter(pk=hold_id).first()
    if hold is None:
        raise NotFound("There is no such hold. It may have been released already.")
    hold.delete()
    _record("hold.released", hold, by)


def _record(action: str, hold: LegalHold, by: Person) -> None:
    chain.record(
        action,
        by=by,
        subject=f"Session {hold.session_id}" if hold.session_id else f"Customer {hold.customer_id}",
        session_id=hold.session_id,
        customer_id=hold.customer_id,
        details={"comment": hold.reason},
    )
