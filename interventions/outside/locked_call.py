"""Reads and changes an outside call while its session is locked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from agentconsole.core import clock
from agentconsole.runtime import masking
from interventions.models import Interrupt
from interventions.outside.models import OutsideCall
from interventions.outside.schemas import Outcome, ReportIn
from interventions.requests import outcomes
from sessions import ports
from sessions.calls import lifecycle, records, results, wording
from sessions.calls.results import Result
from sessions.log.append import Log, locked_log
from sessions.log.events import CallFinished, CallPaused
from sessions.ports import Allowed, Asked, Denied, Proposal
from sessions.state import checkpoint
from sessions.state.fold import State

_MAX_AWAITED = 100


@contextmanager
def locked_state(session_id: UUID) -> Iterator[tuple[Log, State]]:
    """Lock an outside session and fold its log, as a runner does for one of ours."""
    with locked_log(session_id) as log:
        state = checkpoint.follow(log)
        yield log, state
        checkpoint.save(log, state)


@dataclass
class LockedCall:
    log: Log
    state: State
    row: OutsideCall

    @property
    def proposal(self) -> Proposal:
        """Return the call in the form that the gate judges."""
        logged, proposal = self.state.calls[self.row.id], self.row.proposal
        if self.row.is_paused:
            proposal = replace(proposal, allowed_by=logged.rule)
        # Its agent starts it when it likes, so the customer may have written since.
        return replace(proposal, seq=logged.seq, started_seq=logged.attempt, was_held=True)

    @property
    def approved_in(self) -> str | None:
        """Return the id of the request that approved the call, which may not be its newest."""
        approved_in = self.state.calls[self.row.id].approved_in
        if approved_in is None and self.row.is_paused:
            approvals = outcomes.approvals_of(self.log, self.row.id)
            return str(approvals[-1].id) if approvals else None
        return approved_in

    @property
    def is_only_paused(self) -> bool:
        """Return True if the call has paused, and nobody has been asked about it since."""
        call = self.state.calls.get(self.row.id)
        return call is not None and call.status == "paused"

    def apply_decision(self) -> None:
        """End the call if its request was closed with anything but approval to run it."""
        call = self.state.calls.get(self.row.id)
        if call is None or call.status != "settled" or call.resolution is None:
            return
        decision = call.resolution
        if call.interrupt_kind == "hand_over" and decision.outcome == "approved":
            self._finish(Result("cancelled", f"Not run. {wording.TAKEN_OVER}"))
        elif decision.outcome == "answered":
            self._finish(results.of_value(call, self._masked(decision.value)), decision.value)
        elif result := results.of_decision(call, decision):
            self._finish(result)
        else:
            self.cancel(decision.comment)

    def start(self, allowed: Allowed) -> str:
        """Mark the call as started, and return the note for the model about any modification."""
        call, row = self.state.calls[self.row.id], self.row
        lifecycle.start(self.log, call, row.proposal, allowed)
        row.is_paused, row.waiting_for = False, []
        row.state, row.attempts, row.started_at = (
            OutsideCall.State.RUNNING,
            row.attempts + 1,
            clock.now(),
        )
        row.due_at = clock.now() + timedelta(seconds=row.timeout)
        row.save()
        return wording.modified(call).rstrip() if call.changes else ""

    def pause(self) -> None:
        """Let the call be started again on its approval, and stop its timeout."""
        row, call = self.row, self.state.calls.get(self.row.id)
        if call and call.is_outcome_unknown:
            reason = "The agent reported, late, that the call had paused."
            ports.gate().close(self.log, reason=reason, only=[str(row.latest_id)])
            records.note_outcome(self.log, call, "")
        elif row.state != OutsideCall.State.RUNNING:
            return
        self.log.append(CallPaused(call_id=row.id, on=()))
        row.state, row.due_at = OutsideCall.State.PENDING, None
        row.is_paused, row.paused_attempt = True, row.attempts
        row.save()

    def note_waiting_for(self, request: Interrupt) -> None:
        """Restart the timeout. The call stays started, so a second `start` still asks a person."""
        row = self.row
        row.waiting_for = [*dict.fromkeys([*row.waiting_for, str(request.id)])][-_MAX_AWAITED:]
        row.due_at = clock.now() + timedelta(seconds=row.timeout)
        row.save()

    def time_out(self) -> None:
        """Ask what happened, unless a request that the call awaits was open within its timeout."""
        row, awaited = self.row, Interrupt.objects.filter(id__in=self.row.waiting_for)
        soon = clock.now() + timedelta(seconds=1)
        ends = [each or soon for each in awaited.values_list("resolved_at", flat=True)]
        if ends and (due := max(ends) + timedelta(seconds=row.timeout)) > clock.now():
            OutsideCall.objects.filter(id=row.id).update(due_at=due)
        else:
            self.open_unknown_outcome(f"No outcome came within {row.timeout:g} seconds")

    def deny(self, denial: Denied) -> None:
        self._finish(replace(results.of_denial(denial), comment=denial.reason))

    def cancel(self, reason: str) -> None:
        state = "Not finished" if self.row.is_paused else "Not run"
        text = f"{state}: the request was withdrawn. {reason}".strip()
        self._finish(Result("cancelled", text, comment=reason))

    def open_unknown_outcome(self, cause: str) -> None:
        call, self.row.is_paused = self.state.calls[self.row.id], False
        self.wait_for(lifecycle.open_unknown_outcome(self.log, call, self.row.proposal, cause))

    def wait_for(self, asked: Asked) -> None:
        self.row.latest = Interrupt.objects.get(id=asked.interrupt_id)
        self.row.state, self.row.due_at = OutsideCall.State.PENDING, None
        self.row.save()

    def take_report(self, sent: ReportIn, attempt: int) -> None:
        row, call = self.row, self.state.calls.get(self.row.id)
        assert row.started_at is not None
        if sent.error is not None:
            result = Result("error", self._masked(sent.error))
        else:
            result = Result("ok", results.text_of(self._masked(sent.result)))
        started_seq = call.attempt if call and attempt == row.attempts else 0
        ms = round((clock.now() - row.started_at).total_seconds() * 1000)
        finished = lifecycle.take_late_result(
            self.log, self.state, row.id, started_seq, result, tool=row.proposal.tool, ms=ms
        )
        if finished:
            self._keep(finished, sent.result)
        else:
            row.save()

    def _finish(self, result: Result, value: Any = None) -> None:
        call = self.state.calls[self.row.id]
        self._keep(lifecycle.finish(self.log, self.state, call, result), value)

    def _keep(self, finished: CallFinished, value: Any) -> None:
        """Store the outcome, so that the agent gets the same one however often it asks."""
        self.row.state, self.row.due_at = OutsideCall.State.FINISHED, None
        self.row.outcome = Outcome(
            status=finished.outcome,
            text=finished.result,
            result=self._masked(value),
            comment=finished.comment,
        ).model_dump()
        self.row.save()

    def _masked(self, value: Any) -> Any:
        proposal = self.row.proposal
        return masking.mask_in_value(value, proposal.args, proposal.secret)
