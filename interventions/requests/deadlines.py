"""Fires deadlines. Each is stored in a row, so only the first sweeper to see it due fires it."""

from agentconsole.core import clock
from interventions import audit_entries, lookup, request_context
from interventions.controls import snapshot
from interventions.models import Interrupt, Kind, Status
from interventions.requests import closing
from interventions.routing import escalation
from sessions.log.append import Log

_MAX_PER_SWEEP = 200


def sweep() -> None:
    waiting = Interrupt.objects.open().filter(deadline_missed=False, deadline_at__isnull=False)
    due = waiting.filter(deadline_at__lte=clock.now()).order_by("deadline_at")
    lookup.each_locked(due.only("session_id")[:_MAX_PER_SWEEP], _fire)


def expire_if_due(log: Log, interrupt: Interrupt) -> bool:
    """Expire the request if its deadline has passed and its rule says so. Return True if it did.

    This keeps a decision from getting in between the deadline and the next sweep.
    """
    expires = _is_due(interrupt) and interrupt.terms.on_timeout == "expire"
    if expires:
        _fire(log, interrupt)
    return expires


def _is_due(interrupt: Interrupt) -> bool:
    due_at = interrupt.deadline_at
    return bool(
        interrupt.is_open and not interrupt.deadline_missed and due_at and due_at <= clock.now()
    )


def _may_be_allowed(log: Log, interrupt: Interrupt) -> bool:
    is_plain_call = interrupt.kind == Kind.APPROVAL and not interrupt.unread_message
    is_stopped = snapshot.of(log).allows_suspended or request_context.is_objected_to(interrupt)
    return is_plain_call and not is_stopped


def _fire(log: Log, interrupt: Interrupt) -> None:
    if not _is_due(interrupt):
        return
    interrupt.change(deadline_missed=True)
    shown = audit_entries.as_shown(interrupt)
    match interrupt.terms.on_timeout:
        case "expire":
            closing.resolve(log, interrupt, Status.EXPIRED, by=None)
            summary = "Nobody decided it by its deadline"
            audit_entries.record("interrupt.expired", interrupt, by=None, summary=summary, **shown)
        case "allow" if _may_be_allowed(log, interrupt):
            closing.resolve(log, interrupt, Status.APPROVED, by=None)
            shown |= {"executed_args": interrupt.shown_args}
            summary = f"Allowed at its deadline by the rule {interrupt.rule}"
            audit_entries.record("interrupt.approved", interrupt, by=None, summary=summary, **shown)
        case _:
            escalation.escalate(log, interrupt, "critical", by=None)
