"""Sets the customer of a conversation that runs elsewhere, which may name them only after a while.

Limits, budgets and erasure go by the session's customer, so once it is set it never changes.
"""

from uuid import UUID

from django.db.models import Q

from agentconsole.core.problems import Conflict
from agentconsole.sdk.context import Customer
from interventions.controls import limits
from interventions.models import Interrupt
from interventions.policy.budgets import ledger
from interventions.requests.opening import search_text
from sessions.actions.conversation import customer_columns
from sessions.log.append import Log, locked_log
from sessions.models import CallRecord, Session


def keep(log: Log, customer: Customer | None) -> None:
    """Set the session's customer if it has none, and refuse a different one."""
    if not (columns := customer_columns(customer)):
        return
    if not log.session.customer_id:
        _assign(log, columns)
    elif columns["customer_id"] != log.session.customer_id:
        raise Conflict("This conversation is another customer's. Give each their own.")


def _assign(log: Log, columns: dict[str, str]) -> None:
    """Make a session the customer's, with its earlier calls and the sessions that came from it."""
    session = log.session
    log.update(**columns, is_indexed=False)
    if not session.last_seq:
        return
    session.calls.update(customer_id=session.customer_id)
    session.interrupts.update(customer_id=session.customer_id, customer_name=session.customer_name)
    _rewrite_search_texts(session)
    limits.count_for_customer(session)
    ledger.count_for_customer(session)
    for offspring in _offspring(session):
        with locked_log(offspring) as other:
            _assign(other, columns)


def _rewrite_search_texts(session: Session) -> None:
    for request in session.interrupts.all():
        request.change(search_text=search_text(request))
    for call in session.calls.filter(is_verdict=True):
        text = search_text(Interrupt.from_record(call))
        CallRecord.objects.filter(pk=call.pk).update(search_text=text)


def _offspring(session: Session) -> list[UUID]:
    found = Session.objects.filter(Q(parent=session) | Q(forked_from=session), customer_id="")
    return list(found.order_by("id").values_list("id", flat=True))
