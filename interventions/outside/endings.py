"""Gives an outside call its one result, in the runner's own events and words."""

from typing import Any

from agentconsole.core import clock
from agentconsole.sdk import secrets
from interventions import outcomes
from interventions.models import Kind, Status
from interventions.outside.models import Call
from interventions.outside.shapes import Outcome, ReportIn
from sessions import ports
from sessions.events import CallFinished, CallReportedLate, Event, InterruptResolved
from sessions.log import Log
from sessions.runner import results, wording
from sessions.runner.reports import Result
from sessions.state import calls
from sessions.state.fold import State

_LATE_RESULT_CHARS = 2000


def catch_up(log: Log, call: Call) -> None:
    """End a call whose request was closed with anything but leave to run it."""
    request = call.latest
    if call.state != Call.State.PENDING or request.is_open:
        return
    if request.status != Status.APPROVED:
        resolved = InterruptResolved(
            interrupt_id=str(request.id), outcome=request.status, comment=request.comment
        )
        if request.status == Status.ANSWERED:
            _finish(log, call, _success(log, call, request.value), value=request.value)
        elif result := results.of_decision(_as_the_runner_has_it(log, call), resolved):
            _finish(log, call, result)
        else:
            cancel(log, call, request.comment)
    elif request.kind == Kind.HAND_OVER:
        _finish(log, call, Result("cancelled", f"Not run. {wording.TAKEN_OVER}"))
    elif call.due_at:
        call.due_at = None
        call.save(update_fields=["due_at"])


def deny(log: Log, call: Call, denial: ports.Denied) -> None:
    text = wording.denied(denial.reason)
    _finish(log, call, Result("denied", text, comment=denial.reason, rule=denial.rule))


def cancel(log: Log, call: Call, reason: str) -> None:
    text = f"Not run: the request was withdrawn. {reason}".strip()
    _finish(log, call, Result("cancelled", text, comment=reason))


def doubt(log: Log, call: Call, cause: str) -> None:
    await_person(call, ports.gate().doubt(log, call.proposal, cause))


def await_person(call: Call, asked: ports.Asked) -> None:
    call.ask(asked)
    call.state, call.due_at = Call.State.PENDING, None
    call.save()


def finish_as_reported(log: Log, call: Call, sent: ReportIn) -> None:
    assert call.started_at is not None
    ms = round((clock.now() - call.started_at).total_seconds() * 1000)
    _finish(log, call, _reported(log, call, sent), value=sent.result, ms=ms)


def note_late(log: Log, call: Call, sent: ReportIn) -> None:
    result = _reported(log, call, sent)
    text = result.text
    if len(text) > _LATE_RESULT_CHARS:
        text = wording.shortened(text, _LATE_RESULT_CHARS)
    tool, outcome = call.latest.tool, result.outcome
    log.append(CallReportedLate(call_id=call.id, tool=tool, outcome=outcome, result=text))
    call.save()


def modification_note(log: Log, call: Call) -> str:
    """What goes on a line before the result, if a person changed the arguments."""
    known = _as_the_runner_has_it(log, call)
    return wording.modified(known, "").rstrip() if known.changes else ""


def _reported(log: Log, call: Call, sent: ReportIn) -> Result:
    if sent.error is not None:
        return Result("error", _scrubbed(call, sent.error))
    return _success(log, call, sent.result)


def _success(log: Log, call: Call, value: Any) -> Result:
    return results.of_value(_as_the_runner_has_it(log, call), _scrubbed(call, value))


def _finish(log: Log, call: Call, result: Result, value: Any = None, ms: int | None = None) -> None:
    appended: list[Event] = []
    log.on_append = appended.append
    results.finish(log, State(), _as_the_runner_has_it(log, call), result, ms=ms)
    finished = appended[-1].payload
    assert isinstance(finished, CallFinished)
    call.state, call.due_at = Call.State.FINISHED, None
    call.outcome = Outcome(
        status=finished.outcome,
        text=finished.result,
        result=_scrubbed(call, value),
        comment=finished.comment,
    ).model_dump()
    call.save()


def _as_the_runner_has_it(log: Log, call: Call) -> calls.Call:
    """Built from the rows: an outside log has no turns, so it is never folded."""
    request, proposed = call.latest, call.first.proposed_args
    known = calls.Call(call.id, "tool", request.tool, turn=0, effect="write", attempt=call.attempts)
    known.args, known.proposed = request.args, proposed
    known.summary = request.summary
    if request.opened_seq:  # else a rule decided, and the log has no request
        known.interrupt_id = str(request.id)
    if request.kind == Kind.UNKNOWN_OUTCOME:
        known.interrupt_kind = "unknown_outcome"
    if request.args != proposed:
        edits = [each.comment for each in outcomes.approvals_of(log, call.id) if each.modified]
        known.change_comment = edits[-1] if edits else None
    return known


def _scrubbed(call: Call, value: Any) -> Any:
    return secrets.scrubbed_value(value, call.latest.args, call.latest.secret)
