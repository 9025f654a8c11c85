"""Starting an outside call at most once per approval, hearing how it went, and withdrawing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from agentconsole.sdk import jsontext
from interventions import lookup
from interventions.lookup import InterruptId
from interventions.models import Interrupt, Kind
from interventions.outside import endings, screening
from interventions.outside.models import Call
from interventions.outside.proposing import MOST_ARGS_CHARS
from interventions.outside.shapes import Claim, Outcome, ReportIn
from sessions import ports
from sessions.events import CallStarted
from sessions.log import Log, locked_log
from sessions.ports import Allowed, Asked, Denied, Held


def start(request_id: InterruptId, *, by: Person) -> Claim | Outcome | Interrupt | Held:
    """Anything but a claim is a refusal, and an `Interrupt` is the open one to wait for.

    A refusal is returned, not raised, because it may have opened a request.
    """
    with _own_call(request_id, by) as (log, call):
        if call.state == Call.State.RUNNING:
            endings.doubt(log, call, "The agent asked to start it again, with no outcome reported")
        elif call.state == Call.State.PENDING and not call.latest.is_open:
            if held := ports.gate().hold(log, tool=call.latest.tool):
                return held
            match ports.gate().review(log, call.proposal, str(call.latest_id)):
                case Allowed(rule=rule):
                    return _claim(log, call, rule)
                case Denied() as denial:
                    endings.deny(log, call, denial)
                case Asked() as asked:
                    endings.await_person(call, asked)
        return _outcome(call) or call.latest


def report(request_id: InterruptId, sent: ReportIn, *, by: Person) -> Outcome | None:
    """Repeating a report changes nothing. A late one settles what no person has yet."""
    said = sent.model_dump(exclude={"attempt"})
    screening.refuse_larger("result", said, MOST_ARGS_CHARS)
    with _own_call(request_id, by) as (log, call):
        attempt = sent.attempt or call.attempts
        if not call.attempts:
            raise Conflict("This call has not been started. Claim it with `start` first.")
        if attempt > call.attempts:
            raise Invalid.field("attempt", f"The latest attempt is number {call.attempts}")
        digest, earlier = jsontext.digest(said), call.reports.get(str(attempt))
        if sent.unknown is not None:
            if call.state == Call.State.RUNNING and attempt == call.attempts:
                endings.doubt(log, call, sent.unknown[:2000] or "The agent could not tell")
        elif earlier is None:
            call.reports[str(attempt)] = digest
            _take_report(log, call, sent, attempt)
        elif earlier != digest:
            raise Conflict("This attempt has reported another outcome.", outcome=call.outcome)
        return _outcome(call)


def withdraw(request_id: InterruptId, *, by: Person, reason: str = "") -> Outcome:
    """A call that ended without starting keeps that outcome."""
    with _own_call(request_id, by) as (log, call):
        if call.attempts:
            raise Conflict("This call has started, so it cannot be withdrawn. Report its outcome.")
        if call.state == Call.State.PENDING:
            reason = reason.strip() or "The agent no longer wants to make this call."
            ports.gate().close(log, reason=reason, by=by.name, only=[str(call.latest_id)])
            endings.cancel(log, call, reason)
        return Outcome.model_validate(call.outcome)


@contextmanager
def _own_call(request_id: InterruptId, by: Person) -> Iterator[tuple[Log, Call]]:
    """Any of a call's requests names it."""
    require(by, Permission.START_SESSIONS)
    request = lookup.get_interrupt(request_id, by)
    with locked_log(request.session_id) as log:
        calls = Call.objects.filter(id=request.call_id, session=log.session)
        call = calls.select_related("first", "latest").first()
        if call is None:
            raise Conflict("The console runs this call itself. It was not sent from outside.")
        if call.service_id != by.pk:
            raise Forbidden("Only the account that sent a call may start, report or withdraw it.")
        endings.catch_up(log, call)
        yield log, call


def _claim(log: Log, call: Call, rule: str | None) -> Claim:
    proposal = call.proposal
    started = log.append(
        CallStarted(
            call_id=call.id,
            effect=proposal.effect,
            args=proposal.args,
            secret=proposal.secret,
            summary=proposal.summary,
            rule=rule,
        )
    )
    call.state, call.attempts, call.started_at = Call.State.RUNNING, call.attempts + 1, started.at
    call.due_at = clock.now() + timedelta(seconds=call.timeout)
    call.save()
    args = {name: value for name, value in proposal.args.items() if name not in proposal.secret}
    return Claim(attempt=call.attempts, args=args, note=endings.modification_note(log, call))


def _take_report(log: Log, call: Call, sent: ReportIn, attempt: int) -> None:
    if call.state == Call.State.FINISHED or attempt < call.attempts:
        return endings.note_late(log, call, sent)
    if call.latest.kind == Kind.UNKNOWN_OUTCOME:
        reason = "The attempt has reported its outcome after all."
        ports.gate().close(log, reason=reason, only=[str(call.latest_id)])
    return endings.finish_as_reported(log, call, sent)


def _outcome(call: Call) -> Outcome | None:
    return Outcome.model_validate(call.outcome) if call.outcome else None
