"""Erases everything about one customer."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from django.db import transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.audit.erasure import ERASED, customer_mark, erase_details
from agentconsole.audit.models import Details
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Invalid, NotFound
from agentconsole.core.realtime import topics
from agentconsole.core.search.words import fold
from interventions import announcements
from interventions.models import Interrupt, Kind
from interventions.quality.spot_checks import drawing
from interventions.retention import customers
from interventions.retention.models import LegalHold
from sessions import ports
from sessions.log.append import locked_log
from sessions.models import Session, Status, StoredFile

_IN_ONE_QUERY = 500


@dataclass(frozen=True)
class Footprint:
    """What an erasure removes, and what stands in its way."""

    sessions: int
    open_requests: int
    files: int
    audit_entries: int
    obstacle: str

    def __str__(self) -> str:
        return (
            f"{self.sessions:,} session{pluralize(self.sessions)}, "
            f"{self.files:,} file{pluralize(self.files)} and the details of "
            f"{self.audit_entries:,} audit entr{pluralize(self.audit_entries, 'y,ies')}"
        )


def footprint_of(customer: str, *, by: Person | None) -> Footprint:
    if by:
        require(by, Permission.ADMINISTER)
    customer = _cleaned(customer)
    found = Footprint(
        sessions=Session.objects.filter(customer_id=customer).count(),
        open_requests=Interrupt.objects.open().filter(session__customer_id=customer).count(),
        files=StoredFile.objects.filter(session__customer_id=customer).count(),
        audit_entries=Details.objects.filter(_entries_about(customer)).count(),
        obstacle=_obstacle(customer),
    )
    if not (found.sessions or found.audit_entries):
        hint = customers.suggestion(customer)
        raise NotFound(
            f"Nothing is stored under that customer id. It must match exactly. {hint}".strip()
        )
    return found


@transaction.atomic
def erase_customer(customer: str, *, by: Person | None, reference: str = "") -> Footprint:
    """Erase all of a customer's data in one transaction.

    Forks and sub-agents have their customer's id, so they are erased too. `reference`, such as a
    ticket's number, stays in the audit log for good.
    """
    if by:
        require(by, Permission.ADMINISTER)
    customer = _cleaned(customer)
    _check_reference(reference, customer)
    sessions = Session.objects.filter(customer_id=customer)
    locked = list(sessions.select_for_update().order_by("depth", "id").values_list("id", flat=True))
    chain.lock()
    found = footprint_of(customer, by=by)
    if found.sessions > len(locked):
        raise Conflict("A session of this customer has just started. Try again.")
    if found.obstacle:
        raise Conflict(found.obstacle)
    _cancel_requests(customer, by)
    erase_details(
        _entries_about(customer),
        ERASED,
        by=by or chain.COMMAND_LINE,
        subject="All of one customer's data",
        details={
            "summary": str(found),
            "comment": reference.strip(),
            "customer_mark": customer_mark(customer),
        },
    )
    for start in range(0, len(locked), _IN_ONE_QUERY):
        Session.objects.filter(id__in=locked[start : start + _IN_ONE_QUERY]).delete()
    announcements.changed("requests")
    topics.announce(drawing.TOPIC)
    return found


def _cleaned(customer: str) -> str:
    if not customer.strip():
        raise Invalid.field("customer", "Give the customer's id.")
    # Spaces round a pasted id are an accident, unless the id really has them.
    return customer if Session.objects.filter(customer_id=customer).exists() else customer.strip()


def _check_reference(reference: str, customer: str) -> None:
    """Refuse a reference that would keep the customer's id or name, even inside a URL."""
    names = Session.objects.filter(customer_id=customer).values_list("customer_name", flat=True)
    for what, value in [("id", customer), *(("name", name) for name in names.distinct())]:
        if _mentions(reference, value) or _mentions(unquote(reference), value):
            message = f"This is kept for good, so leave the customer's {what} out."
            raise Invalid.field("reference", message)


def _mentions(text: str, value: str) -> bool:
    """Return True if a text has the value, other than as part of a longer number or Latin word."""
    if not (wanted := " ".join(fold(value).split())):
        return False
    inside = r"(?:(?<=[0-9])(?=[0-9])|(?<=[a-z])(?=[a-z]))"
    pattern = f"(?!{inside}){re.escape(wanted)}(?!{inside})"
    return bool(re.search(pattern, " ".join(fold(text).split())))


def _entries_about(customer: str) -> Q:
    """Return the condition for the audit details about a customer.

    An entry may name only the session, and that session may have expired since.
    """
    named = Details.objects.filter(customer_id=customer)
    sessions = Session.objects.filter(customer_id=customer).values("id")
    by_session = Details.objects.filter(
        entry__session_id__in=sessions.union(named.values("entry__session_id"))
    )
    return Q(pk__in=named.values("pk").union(by_session.values("pk")))


def _obstacle(customer: str) -> str:
    # A session may have been put on hold before it named its customer.
    holds = LegalHold.objects.filter(Q(customer_id=customer) | Q(session__customer_id=customer))
    if hold := holds.first():
        return f"A legal hold covers this customer's data (“{hold.reason}”). Release it first."
    at_work = Q(status=Status.RUNNING) | Q(lease_until__gt=clock.now())
    if running := Session.objects.filter(at_work, customer_id=customer).first():
        return f"Session {running.id} is running. Stop it, or let it finish, and try again."
    unknown_outcomes = Interrupt.objects.open().filter(kind=Kind.UNKNOWN_OUTCOME)
    if unsettled := unknown_outcomes.filter(session__customer_id=customer).first():
        return f"It is not known whether a call took effect. Settle request {unsettled.id} first."
    return ""


def _cancel_requests(customer: str, by: Person | None) -> None:
    """Cancel the customer's open requests through the gate, so that panels and queues update."""
    waiting = Interrupt.objects.open().filter(session__customer_id=customer)
    for session_id in set(waiting.values_list("session_id", flat=True)):
        with locked_log(session_id, wakes=False) as log:
            reason = "The customer's data was erased."
            ports.gate().close(log, reason=reason, by=by.name if by else None)
