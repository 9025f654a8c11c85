"""An outside call under its session's lock: its row, and its state in the log."""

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
from sessions.calls import lifecycle, results, wording
from sessions.calls.results import Result
from sessions.log.append import Log, locked_log
from sessions.log.events import CallFinished
from sessions.ports import Asked, Denied
from sessions.state import checkpoint
from sessions.state.fold import State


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

    def start(self, rule: str | None) -> str:
        """Mark the call as started, and return the note for the model about any modification."""
        call, row = self.state.calls[self.row.id], self.row
        lifecycle.start(self.log, call, row.proposal, rule)
        row.state, row.attempts, row.started_at = (
            OutsideCall.State.RUNNING,
            row.attempts + 1,
            clock.now(),
        )
        row.due_at = clock.now() + timedelta(seconds=row.timeout)
        row.save()
        return wording.modified(call).rstrip() if call.changes else ""

    def deny(self, denial: Denied) -> None:
        self._finish(replace(results.of_denial(denial), comment=denial.reason))

    def cancel(self, reason: str) -> None:
        text = f"Not run: the request was withdrawn. {reason}".strip()
        self._finish(Result("cancelled", text, comment=reason))

    def open_unknown_outcome(self, cause: str) -> None:
        call = self.state.calls[self.row.id]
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
