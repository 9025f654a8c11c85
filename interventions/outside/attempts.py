"""Starts an outside call at most once per approval, records its report, or withdraws it."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from agentconsole.runtime import jsontext
from interventions import lookup
from interventions.lookup import InterruptId
from interventions.models import Interrupt
from interventions.outside import screening
from interventions.outside.locked_call import LockedCall, locked_state
from interventions.outside.models import OutsideCall
from interventions.outside.proposing import MAX_ARGS_CHARS
from interventions.outside.schemas import Claim, Outcome, ReportIn
from sessions import ports
from sessions.ports import Allowed, Asked, Denied, Held


def start(request_id: InterruptId, *, by: Person) -> Claim | Outcome | Interrupt | Held:
    """Start the call and return a `Claim`, or return the reason that it cannot start.

    An `Interrupt` is the open request to wait for. A refusal is returned rather than raised,
    because it may have opened a request, which must be committed.
    """
    with _own_call(request_id, by) as call:
        row, log = call.row, call.log
        if row.state == OutsideCall.State.RUNNING:
            call.open_unknown_outcome("The agent asked to start it again, with no outcome reported")
        elif row.state == OutsideCall.State.PENDING and not (row.latest and row.latest.is_open):
            proposal = call.proposal
            if held := ports.gate().hold(log, tool=proposal.tool):
                return held
            match ports.gate().review(log, proposal, call.approved_in):
                case Allowed() as allowed:
                    args = {k: v for k, v in proposal.args.items() if k not in proposal.secret}
                    note = call.start(allowed)
                    return Claim(attempt=row.attempts, args=args, note=note)
                case Denied() as denial:
                    call.deny(denial)
                case Asked() as asked:
                    call.wait_for(asked)
                case Held() as held:
                    return held
        return _outcome(row) or row.latest or row.beginning


def report(request_id: InterruptId, sent: ReportIn, *, by: Person) -> Outcome | None:
    """Record the outcome of an attempt, and return the call's outcome if it has one.

    Repeating a report changes nothing. A late one settles the call unless a person already has.
    """
    said = sent.model_dump(include={"result", "error", "unknown"})
    screening.refuse_larger("result", said, MAX_ARGS_CHARS)
    with _own_call(request_id, by) as locked:
        call = locked.row
        attempt = sent.attempt or call.attempts
        if not call.attempts:
            raise Conflict("This call has not been started. Claim it with `start` first.")
        if attempt > call.attempts:
            raise Invalid.field("attempt", f"The latest attempt is number {call.attempts}")
        digest, earlier = jsontext.digest(said), call.reports.get(str(attempt))
        is_latest = attempt == call.attempts
        is_running = is_latest and call.state == OutsideCall.State.RUNNING
        if sent.paused:
            if is_latest and call.paused_attempt != attempt:
                locked.pause()
        elif sent.waiting_for:
            awaited = lookup.get_interrupt(sent.waiting_for, by)
            if is_running:
                locked.note_waiting_for(awaited)
        elif sent.unknown is not None:
            if is_running or (is_latest and locked.is_only_paused):
                locked.open_unknown_outcome(sent.unknown[:2000] or "The agent could not tell")
        elif earlier is None:
            call.reports[str(attempt)] = digest
            locked.take_report(sent, attempt)
        elif earlier != digest:
            raise Conflict("This attempt has reported another outcome.", outcome=call.outcome)
        return _outcome(call)


def withdraw(request_id: InterruptId, *, by: Person, reason: str = "") -> Outcome:
    """Cancel a call that has not started, or has paused. One that has ended keeps its outcome."""
    with _own_call(request_id, by) as locked:
        call = locked.row
        if call.attempts and not call.is_paused:
            raise Conflict("This call has started, so it cannot be withdrawn. Report its outcome.")
        if call.state == OutsideCall.State.PENDING:
            reason = reason.strip() or "The agent no longer wants to make this call."
            if call.latest_id:
                ports.gate().close(
                    locked.log, reason=reason, by=by.name, only=[str(call.latest_id)]
                )
            locked.cancel(reason)
        return Outcome.model_validate(call.outcome)


@contextmanager
def _own_call(request_id: InterruptId, by: Person) -> Iterator[LockedCall]:
    """Lock a call that this account sent, given the id of any of the call's requests."""
    require(by, Permission.START_SESSIONS)
    request = lookup.get_interrupt(request_id, by)
    with locked_state(request.session_id) as (log, state):
        calls = OutsideCall.objects.filter(id=request.call_id, session=log.session)
        call = calls.select_related("latest", "verdict").first()
        if call is None:
            raise Conflict("The console runs this call itself. It was not sent from outside.")
        if call.service_id != by.pk:
            raise Forbidden("Only the account that sent a call may start, report or withdraw it.")
        locked = LockedCall(log, state, call)
        locked.apply_decision()
        yield locked


def _outcome(call: OutsideCall) -> Outcome | None:
    return Outcome.model_validate(call.outcome) if call.outcome else None
