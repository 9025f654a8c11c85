"""Lets anyone who decides put a past write on the list. A flag never counts in an error rate."""

from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, NotFound
from interventions import notes
from interventions.models import Interrupt, Status
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.spot_checks import drawing, verdicts
from sessions.log.append import locked_log
from sessions.log.events import CallFinished, CallStarted, Event
from sessions.log.reading import read_events
from sessions.models import CallRecord, Session
from sessions.ports import Allowed

_NO_SUCH_WRITE = "This session has no such call. Only a tool's write that has started is flagged."


def flag(session_id: UUID, call_id: str, *, by: Person, comment: str = "") -> SpotCheck:
    """Flag a call. If it was marked right before, that verdict is withdrawn."""
    comment = notes.checked_text(comment, "comment")
    session, started = find_start(session_id, call_id, by=by)
    with locked_log(session.id):
        check = SpotCheck.objects.filter(call__session=session, call__call_id=call_id).first()
        if check is None:
            check = _new_check(session, call_id, started)
        elif check.verdict == Verdict.WRONG:
            raise verdicts.too_late(check)
        elif check.verdict:
            verdicts.withdraw(check, by)
        elif check.flagged_by:
            name = check.flagged_by.name
            raise Conflict(f"{name} has already flagged this call.", flagged_by=name)
        check.flagged_by, check.flagged_at, check.flag_comment = by, clock.now(), comment
        check.save()
        verdicts.record("spot_check.flagged", check, by, comment=comment)
    return check


def find_start(session_id: UUID, call_id: str, *, by: Person) -> tuple[Session, Event]:
    """Return a write's first start and its session. For a fork's copy, that is the original."""
    require(by, Permission.DECIDE)
    session = Session.objects.without_rehearsals().visible_to(by).filter(id=session_id).first()
    if session is None:
        raise NotFound(f"There is no session {session_id}.")
    for event in read_events(session.id, types=[CallStarted]):
        start = event.payload
        if isinstance(start, CallStarted) and start.call_id == call_id and start.effect != "read":
            if session.forked_from_id and event.seq <= (session.forked_at or 0):
                return find_start(session.forked_from_id, call_id, by=by)
            return session, event
    raise NotFound(_NO_SUCH_WRITE)


def _new_check(session: Session, call_id: str, started: Event) -> SpotCheck:
    assert isinstance(started.payload, CallStarted)
    approvals = session.interrupts.filter(call_id=call_id, status=Status.APPROVED)
    approval = approvals.filter(resolved_seq__lt=started.seq).order_by("opened_seq").last()
    call = session.calls.filter(call_id=call_id).first() or _record(session, started, approval)
    allowed = Allowed(started.payload.rule, asked_by=approval.terms.rules if approval else ())
    check = drawing.describe(
        call,
        allowed,
        approval.id if approval else None,
        started_seq=started.seq,
        started_at=started.at,
    )
    drawing.add(check)
    return check


def _record(session: Session, started: Event, approval: Interrupt | None) -> CallRecord:
    """Make the record of a call that ran under release 0.1.0, which kept none."""
    start = started.payload
    assert isinstance(start, CallStarted)
    for event in read_events(session.id, after=started.seq, types=[CallFinished]):
        end = event.payload
        if isinstance(end, CallFinished) and end.call_id == start.call_id and end.kind == "tool":
            return session.calls.create(
                call_id=start.call_id,
                created_at=started.at,
                agent=session.agent,
                customer_id=session.customer_id,
                tool=end.tool,
                effect=start.effect,
                summary=start.summary,
                args=start.args or {},
                secret=list(start.secret),
                rule=start.rule or "",
                interrupt_id=approval.id if approval else None,
                started_at=started.at,
                started_seq=started.seq,
                outcome=end.outcome,
            )
    raise NotFound(_NO_SUCH_WRITE)
