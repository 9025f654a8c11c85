"""One commit of a run: record what has happened, then make every move that follows."""

from collections.abc import Sequence

from sessions import registry
from sessions.log.events import CallPaused, ModelUsed, TurnAborted
from sessions.runner import deploys, plan, turns
from sessions.runner.reports import Ended, FromModel, OperationRequested, Prepared, Report, TimedOut
from sessions.runner.tick_context import TickContext
from sessions.runner.tools import closing, starting, user_code
from sessions.state.calls import Call

MAX_LEASE_RECOVERIES = 5

_CUT_OFF = "It was cut off before its result was recorded: its worker stopped, or time ran out."
_EVENTS_PER_REHEARSED_STEP = 100


def run_tick(tick: TickContext, reports: Sequence[Report]) -> None:
    for report in reports:
        _apply_report(tick, report)
    if tick.draining:
        _drain(tick)
    in_flight = tick.in_flight
    while True:
        before = (tick.state.seq, len(in_flight.executions))
        user_code.record_endings(tick)
        _move_turn(tick)
        for call in list(tick.state.calls.values()):
            if call.id in tick.state.calls and call.id not in tick.held_calls:
                _move_call(tick, call)
        if before == (tick.state.seq, len(in_flight.executions)):
            # Only when no move is left is it known which awaited calls must wait for a person.
            waiting = len(in_flight.waiters)
            user_code.answer_waiters(tick)
            if len(in_flight.waiters) == waiting or not in_flight.ended:
                return


def _apply_report(tick: TickContext, report: Report) -> None:
    match report:
        case FromModel():
            turns.record_model_report(tick, report)
        case Prepared() if report.call_id in tick.in_flight.preparing:
            tick.in_flight.preparing.remove(report.call_id)
            tick.in_flight.prepared[report.call_id] = report.result
        case OperationRequested():
            user_code.request_operation(tick, report)
        case Ended():
            tick.in_flight.ended.append(report)
        case TimedOut():
            user_code.time_out(tick, report)
        case ModelUsed():
            tick.log.append(report)


def _move_turn(tick: TickContext) -> None:
    turn = tick.state.turn
    has_work = (not turn.ending and turn.answer is None) if turn else tick.state.wants_turn
    if tick.agent is None and has_work and deploys.leave_agent(tick):
        return
    if turn and not turn.ending and turn.answer is None and (abort := _reason_to_abort(tick)):
        tick.log.append(abort)
    is_calling_model = tick.in_flight.model_call is not None
    if move := plan.for_turn(tick.state, tick.agent, is_calling_model=is_calling_model):
        turns.make(tick, move)


def _move_call(tick: TickContext, call: Call) -> None:
    match move := plan.for_call(tick.state, call, tick.in_flight.executions):
        case plan.Start() if not call.has_turn and (abort := _reason_to_abort(tick)):
            if tick.agent or not deploys.leave_agent(tick):
                closing.give_up(tick, call, abort.detail)
        case plan.Start() if tick.agent:
            starting.start(tick, tick.agent, call)
        case plan.Start() if call.rerun_approved and not deploys.leave_agent(tick):
            closing.cancel(tick, call)
        case plan.Settle():
            closing.settle(tick, call)
        case plan.Cancel():
            tick.in_flight.preparing.discard(call.id)
            closing.cancel(tick, call)
        case plan.Halt():
            closing.halt(tick, call)
        case plan.PauseOn():
            tick.log.append(CallPaused(call_id=call.id, on=move.steps))
        case plan.OpenUnknownOutcome():
            tick.open_unknown_outcome(call, _CUT_OFF)
        case None if tick.is_rehearsal and call.status == "asked":
            closing.leave_undecided(tick, call)


def _reason_to_abort(tick: TickContext) -> TurnAborted | None:
    session = tick.log.session
    if session.lease_recoveries > MAX_LEASE_RECOVERIES:
        detail = (
            f"Workers recovered this turn {MAX_LEASE_RECOVERIES} times in a row and got no "
            "further. See their logs, then retry it."
        )
        return TurnAborted(reason="failed", detail=detail)
    if tick.agent is None:
        return TurnAborted(reason="failed", detail=registry.explain_missing(session.agent))
    if (
        bounds := session.bounds
    ) and not tick.state.calls.keys() - tick.in_flight.executions.keys():
        new_events = session.last_seq - (session.forked_at or 0)
        too_long = new_events > bounds["steps"] * _EVENTS_PER_REHEARSED_STEP
        if too_long or (session.steps >= bounds["steps"] and not tick.state.calls):
            return TurnAborted(reason="max_steps", detail="The rehearsal reached its last step.")
        if session.input_tokens + session.output_tokens >= bounds["tokens"]:
            return TurnAborted(reason="token_budget", detail="The rehearsal used its tokens.")
    return None


def _drain(tick: TickContext) -> None:
    """Drop the work that another worker can repeat, and wait only for running writes."""
    turns.drop_model_call(tick)
    tick.in_flight.preparing.clear()
    for execution in set(tick.in_flight.executions.values()):
        if not tick.is_writing(execution):
            tick.abandon(execution)
