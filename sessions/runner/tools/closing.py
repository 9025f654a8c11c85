"""Ends calls that will not start, or will not continue."""

from sessions import ports, stopping
from sessions.calls import results, wording
from sessions.calls.results import Result
from sessions.log.append import locked_log
from sessions.log.events import ConversationTakenOver, InterruptResolved, TurnAborted
from sessions.runner.tick_context import TickContext
from sessions.state.calls import Call


def settle(tick: TickContext, call: Call) -> None:
    resolved = call.resolution
    assert resolved is not None
    if call.interrupt_kind == "hand_over" and resolved.outcome == "approved" and call.has_turn:
        person = resolved.by or ""
        stopping.stop(tick.log, "preempted", person)
        tick.log.append(ConversationTakenOver(by=person))
    if result := results.of_decision(call, resolved):
        tick.finish(call, result)
    else:
        cancel(tick, call)


def cancel(tick: TickContext, call: Call) -> None:
    if call.status == "asked" and call.interrupt_id:
        withdraw(tick, call.interrupt_id, is_copy=call.forked)
    if call.child and not call.forked:
        with locked_log(call.child) as child:
            if child.session.status in ("running", "waiting"):
                stopping.stop(child, "cancelled", "")
    text = wording.cancelled(call, taken_over=bool(tick.state.taken_over_by))
    tick.finish(call, Result("cancelled", text))


def give_up(tick: TickContext, call: Call, reason: str) -> None:
    """End a call that cannot go on, and that has no turn to fail."""
    tick.finish(call, Result("cancelled", wording.given_up(call, reason)))


def withdraw(tick: TickContext, interrupt_id: str, *, is_copy: bool = False) -> None:
    """Cancel an open interrupt.

    In a fork or a rehearsal the id names the original session's interrupt, which must be left
    alone, so only the event is appended.
    """
    if is_copy or tick.is_rehearsal:
        tick.log.append(InterruptResolved(interrupt_id=interrupt_id, outcome="cancelled"))
    else:
        ports.gate().close(tick.log, reason="The agent no longer needs it.", only=[interrupt_id])


def halt(tick: TickContext, call: Call) -> None:
    """Cancel a running call.

    Code that is writing is told, and left to finish. Other code is abandoned.
    """
    execution = tick.in_flight.executions[call.id]
    execution.cancelled = True
    if not tick.is_writing(execution):
        tick.abandon(execution)


def leave_undecided(tick: TickContext, call: Call) -> None:
    """End a call that waits on another request, since nobody will decide it in a rehearsal."""
    if call.parent:
        end_rehearsal(tick, "another request is still open.")
    tick.finish(call, Result("cancelled", wording.UNDECIDED))


def end_rehearsal(tick: TickContext, request: str) -> None:
    detail = f"It would wait for a person here: {request}"
    tick.log.append(TurnAborted(reason="cancelled", detail=detail))
