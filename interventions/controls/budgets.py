"""Counts the calls that may run towards budgets, and reads how much of each is used."""

from agentconsole.runtime.jsontext import JsonObject
from interventions.controls import snapshot
from interventions.models import Interrupt, Kind
from interventions.policy import store
from interventions.policy.budgets.ledger import Ledger
from interventions.policy.budgets.usage import Usage, usages
from interventions.policy.cases import Case
from sessions.log.append import Log
from sessions.ports import Proposal


def reserve(log: Log, proposal: Proposal, case: Case) -> None:
    """Count a call that the gate has allowed, on whatever grounds."""
    is_repeat = bool(proposal.started_seq) and not proposal.is_resuming
    ledger = Ledger(case, log.session, proposal.call_id)
    ledger.reserve(snapshot.of(log).policy.budgeted, is_repeat=is_repeat)


def reserve_approved(log: Log, interrupt: Interrupt) -> None:
    """Count a call from its approval on, since it may be long before it starts."""
    if interrupt.kind == Kind.APPROVAL:
        ledger = Ledger(interrupt.case, log.session, interrupt.call_id)
        ledger.reserve(snapshot.of(log).policy.budgeted)


def have_room(log: Log, call_id: str, case: Case) -> bool:
    """Return True if a call fits every budget that it counts towards."""
    spent = Ledger(case, log.session, call_id).spent_before
    return all(each.fits for each in usages(snapshot.of(log).policy.deciding, case, spent))


def of_call(log: Log, call_id: str, case: Case) -> list[JsonObject] | None:
    """Return the use of a call's budgets, for its audit entry."""
    spent = Ledger(case, log.session, call_id).spent
    used = usages(snapshot.of(log).policy.deciding, case, spent)
    return [each.out().model_dump() for each in used] or None


def of_approval(log: Log, interrupt: Interrupt) -> list[JsonObject] | None:
    is_call = interrupt.kind == Kind.APPROVAL
    return of_call(log, interrupt.call_id, interrupt.case) if is_call else None


def of_request(interrupt: Interrupt) -> list[Usage]:
    """Return the present use of the budgets that an open request's call would count towards."""
    if not interrupt.is_open or interrupt.kind != Kind.APPROVAL:
        return []
    ledger = Ledger(interrupt.case, interrupt.session, interrupt.call_id)
    return usages(store.current().deciding, ledger.case, ledger.spent)
