"""What people do to move a request: claim, release, escalate, reassign and change its priority."""

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from interventions import announcements, audit_entries, authority, notes
from interventions.lookup import InterruptId, locked_open
from interventions.models import PRIORITIES, Assignment, Interrupt, Note, Notice
from interventions.notices import mailbox
from interventions.routing import escalation, router


def claim(interrupt_id: InterruptId, *, by: Person) -> Interrupt:
    """Assign a request to oneself.

    Capacity limits only routing, not claims. A claimed request stays with its assignee when they
    leave the queue, unlike a routed one.
    """
    require(by, Permission.DECIDE)
    with locked_open(interrupt_id, by) as (_, interrupt):
        if interrupt.assignee and interrupt.assignee != by:
            holder = interrupt.assignee.name
            raise Conflict(f"{holder} already has this request.", assignee=holder)
        if reason := authority.unfit_assignee(by, interrupt):
            raise Forbidden(reason)
        if interrupt.assignment in ("", Assignment.ROUTED):
            router.give(interrupt, by, Assignment.CLAIMED, by=by, summary=f"Claimed by {by.name}")
    return interrupt


def release(interrupt_id: InterruptId, *, by: Person, note: str = "") -> Interrupt:
    """Put a request back in the queue. It is not routed to the same person again."""
    require(by, Permission.DECIDE)
    note = notes.checked_text(note, "note")
    with locked_open(interrupt_id, by) as (_, interrupt):
        if interrupt.assignee_id is None:
            return interrupt
        _require_own(interrupt, by)
        interrupt.change(released_by=[*interrupt.released_by, interrupt.assignee_id])
        if note:
            notes.attach(interrupt, note, by, Note.Occasion.RELEASED)
        router.give_back(interrupt, by=by, note=note)
    return interrupt


def escalate(interrupt_id: InterruptId, *, by: Person, note: str) -> Interrupt:
    """Escalate a request, with a note that says why.

    The person need not be allowed to decide it, since that is when escalation is needed.
    """
    require(by, Permission.DECIDE)
    note = notes.checked_text(note, "note")
    if not note:
        raise Invalid.field("note", "Say why you are escalating it.")
    with locked_open(interrupt_id, by) as (log, interrupt):
        _require_own(interrupt, by)
        notes.attach(interrupt, note, by, Note.Occasion.ESCALATED)
        escalation.escalate(log, interrupt, "high", by=by, note=note)
    return interrupt


def assign(interrupt_id: InterruptId, *, to: Person, by: Person, note: str = "") -> Interrupt:
    """Assign a request to a person.

    A supervisor may ignore presence and capacity, but not a rule's terms.
    """
    if to == by and not by.may(Permission.SUPERVISE):
        return claim(interrupt_id, by=by)
    require(by, Permission.SUPERVISE)
    note = notes.checked_text(note, "note")
    with locked_open(interrupt_id, by) as (_, interrupt):
        if reason := authority.unfit_assignee(to, interrupt):
            raise Invalid.field("to", reason)
        if note:
            notes.attach(interrupt, note, by, Note.Occasion.ASSIGNED)
        router.give(interrupt, to, Assignment.ASSIGNED, by=by, note=note)
        if to != by:
            title, text = f"{by.name} assigned this to you", f"{interrupt.summary}\n{note}".strip()
            mailbox.tell([to], Notice.Kind.ASSIGNED, interrupt, title, text)
    return interrupt


def set_priority(interrupt_id: InterruptId, priority: str, *, by: Person) -> Interrupt:
    require(by, Permission.SUPERVISE)
    if priority not in PRIORITIES:
        raise Invalid.field("priority", f"Must be one of {', '.join(PRIORITIES)}.")
    with locked_open(interrupt_id, by) as (_, interrupt):
        former = interrupt.priority
        if priority == former:
            return interrupt
        interrupt.change(rank=PRIORITIES.index(priority))
        if priority == "critical":
            interrupt.change(storm=None)
        audit_entries.record(
            "interrupt.reprioritized", interrupt, by=by, **{"from": former, "to": priority}
        )
        announcements.request_changed(interrupt)
        router.route(interrupt)
    return interrupt


def _require_own(interrupt: Interrupt, by: Person) -> None:
    if interrupt.assignee and interrupt.assignee != by and not by.may(Permission.SUPERVISE):
        raise Forbidden(f"This is assigned to {interrupt.assignee.name}. A supervisor can move it.")
