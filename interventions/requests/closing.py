"""Ends a request, with the one `InterruptResolved` that tells the runner."""

from collections.abc import Collection
from typing import Any

from agentconsole.accounts.models import Person
from interventions import announcements, audit_entries
from interventions.controls import budgets
from interventions.models import Interrupt, Kind, Status
from interventions.notices import mailbox
from interventions.routing import router
from sessions.log.append import Log
from sessions.log.events import InterruptResolved


def resolve(
    log: Log,
    interrupt: Interrupt,
    status: Status,
    *,
    by: Person | str | None,
    comment: str = "",
    value: Any = None,
) -> None:
    """Close a request with this status, and append the event that tells the runner.

    The caller must hold the session's lock, check that the request is open, and write the audit
    entry.
    """
    consented = status in (Status.APPROVED, Status.ANSWERED)
    resolved = {
        "interrupt_id": str(interrupt.id),
        "outcome": status.value,
        "by": by.name if isinstance(by, Person) else by,
        "approvers": interrupt.approvers if consented else (),
        "comment": comment,
        "value": value,
        "given_back": status == Status.CANCELLED and isinstance(by, Person),
    }
    if status == Status.APPROVED and interrupt.modified:
        resolved |= {"args": interrupt.args, "secret": interrupt.secret}
    if status == Status.APPROVED and by is None:
        resolved["rule"] = interrupt.rule
    event = log.append(InterruptResolved.model_validate(resolved))
    interrupt.change(
        status=status,
        approvers=interrupt.approvers,
        resolved_at=event.at,
        resolved_seq=event.seq,
        decided_by=by if isinstance(by, Person) else None,
        comment=comment,
        value=value,
    )
    if status == Status.APPROVED:
        budgets.reserve_approved(log, interrupt)
    if interrupt.assignee_id:
        router.offer_work_to(interrupt.assignee_id)
    if interrupt.assignee_id or interrupt.escalated_at:
        mailbox.withdraw(interrupt)
    announcements.request_changed(interrupt)


def cancel(log: Log, *, reason: str, by: str | None, only: Collection[str] | None) -> None:
    """Cancel a session's open requests, or just those named in `only`.

    An unknown outcome stays open unless it is named, since the write may have taken effect.
    """
    still_open = Interrupt.objects.open().filter(session=log.session).order_by("opened_seq")
    if only is None:
        still_open = still_open.exclude(kind=Kind.UNKNOWN_OUTCOME)
    else:
        still_open = still_open.filter(id__in=[each for each in only if each])
    for interrupt in still_open:
        interrupt.session = log.session
        resolve(log, interrupt, Status.CANCELLED, by=by, comment=reason)
        audit_entries.record("interrupt.cancelled", interrupt, by=by, summary=reason)
