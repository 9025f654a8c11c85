"""Records what a running tool or workflow requests and how it ends, and sends it the answers."""

from functools import partial

from agentconsole.sdk.operations import Ask, CallTool, HandOver, RunAgent, Step
from sessions import ports
from sessions.calls import lifecycle, results
from sessions.calls.results import Result
from sessions.log.append import Log
from sessions.log.events import CallKind, CallPaused, call_id_at
from sessions.ports import Allowed, Denied, Question
from sessions.runner import plan
from sessions.runner.in_flight import Waiter
from sessions.runner.reports import Ended, OperationRequested, Suspended, TimedOut, UnknownOutcome
from sessions.runner.tick_context import TickContext
from sessions.runner.tools import closing, subagents
from sessions.state.calls import Call, Entry, Journal, slot_key
from sessions.state.fold import State


def new_call_id(tick: TickContext, index: int = 0) -> str:
    return call_id_at(tick.log.session.last_seq + 1, index)


def request_operation(tick: TickContext, requested: OperationRequested) -> None:
    request, in_flight, state = requested.request, tick.in_flight, tick.state
    scope = state.calls.get(request.parent_id)
    is_live = scope is not None and in_flight.executions.get(scope.id) is requested.execution
    if scope is None or not is_live:
        tick.tell_to_wait(requested.answer)
        return
    slot = slot_key(request.kind, request.name, request.occurrence)
    entry = _entry(tick, scope.id, slot)
    if entry is None or entry.is_void or entry.fingerprint != request.fingerprint:
        call_id = new_call_id(tick)
        tick.log.append(request.model_copy(update={"call_id": call_id}))
        if plan.is_wanted(state, state.calls[call_id], in_flight.executions):
            _open(tick, state.calls[call_id], requested)
    else:
        call_id = entry.call_id
    operation = requested.operation
    in_flight.waiters[call_id] = Waiter(
        requested.execution,
        scope.id,
        slot,
        requested.answer,
        timeout=operation.timeout if isinstance(operation, Step) else None,
        tool=operation.tool if isinstance(operation, CallTool) else None,
        is_same_function=requested.is_same_function,
    )


def record_endings(tick: TickContext) -> None:
    """Record the executions and steps that have ended.

    If one has left operations running, as `gather` can, it is recorded after they have ended.
    """
    in_flight = tick.in_flight
    for ended in list(in_flight.ended):
        if in_flight.executions.get(ended.call_id) is not ended.execution:
            record_late(tick.log, tick.state, ended)
            tick.tell_to_wait(ended.answer)
        elif _has_work_in_flight(tick, ended.call_id):
            continue
        else:
            del in_flight.executions[ended.call_id]
            if ended.call_id == ended.execution.call_id:  # tasks that it left behind must unwind
                tick.effects.append(partial(ended.execution.abandon, interrupt=False))
            _record(tick, ended, in_flight.blocked.pop(ended.call_id, ()))
        in_flight.ended.remove(ended)


def record_late(log: Log, state: State, ended: Ended) -> None:
    """Record a write that ended after its runner had given up on it."""
    if ended.is_write and isinstance(result := ended.ending, Result):
        kind: CallKind = "step" if ended.answer else "tool"
        lifecycle.take_late_result(
            log,
            state,
            ended.call_id,
            ended.attempt,
            result,
            tool=ended.name,
            kind=kind,
            ms=ended.ms,
        )


def time_out(tick: TickContext, timed_out: TimedOut) -> None:
    call = tick.state.calls.get(timed_out.call_id)
    if call is None or tick.in_flight.executions.get(call.id) is not timed_out.execution:
        return
    tick.abandon(timed_out.execution)
    cause = f"It did not finish within {timed_out.seconds:g} seconds."
    if plan.writes_cut_off_inside(tick.state, call) or call.status != "running":
        return
    if call.effect == "write":
        tick.open_unknown_outcome(call, cause)
    else:
        tick.finish(call, Result("timeout", cause))


def answer_waiters(tick: TickContext) -> None:
    in_flight = tick.in_flight
    waiting = [(key, w, _entry(tick, w.scope, w.slot)) for key, w in in_flight.waiters.items()]
    # Answer in the order of the log, since a later run gets the results in that order.
    for call_id, waiter, entry in sorted(waiting, key=lambda w: w[2].finished_at if w[2] else 0):
        call = tick.state.calls.get(call_id)
        if call and (call_id in in_flight.executions or call_id in in_flight.preparing):
            continue
        del in_flight.waiters[call_id]
        if entry and entry.result and entry.result.outcome != "cancelled":
            give = partial(
                waiter.execution.give_result, waiter.answer, entry.result, entry.finished_at
            )
            tick.effects.append(give)
        else:
            in_flight.blocked[waiter.scope] = (*in_flight.blocked.get(waiter.scope, ()), call_id)
            tick.tell_to_wait(waiter.answer)


def _open(tick: TickContext, call: Call, requested: OperationRequested) -> None:
    match operation := requested.operation:
        case Ask() | HandOver() if tick.is_rehearsal:
            closing.end_rehearsal(tick, operation.reason)
        case Ask():
            question = Question(
                call_id=call.id,
                code=operation.code,
                reason=operation.reason,
                priority=operation.priority,
                schema=operation.schema,
                default=operation.default,
                evidence=requested.evidence,
            )
            match verdict := ports.gate().ask(tick.log, question):
                case Allowed():
                    tick.finish(call, results.of_value(call, verdict.answer, rule=verdict.rule))
                case Denied():
                    tick.finish(call, results.of_denial(verdict))
        case HandOver():
            ports.gate().hand_over(tick.log, call.id, operation.reason, operation.priority)
        case RunAgent():
            subagents.start_child(tick.log, tick.state, call, operation)


def _record(tick: TickContext, ended: Ended, blocked_on: tuple[str, ...]) -> None:
    call = tick.state.calls.get(ended.call_id)
    # If this is false, a commit that seemed to fail has already recorded the ending.
    if call is not None and call.status == "running" and call.attempt == ended.attempt:
        match ended.ending:
            case _ if blocked_on:
                tick.log.append(CallPaused(call_id=call.id, on=blocked_on))
            case Result() as result:
                tick.finish(call, result, ms=ended.ms)
            case UnknownOutcome(cause):
                tick.open_unknown_outcome(call, cause)
            case Suspended() if ended.is_write:
                tick.open_unknown_outcome(call, "It was interrupted.")
            case Suspended():
                tick.finish(call, Result("crashed", "It was interrupted."), ms=ended.ms)
    if ended.answer is None:
        return
    if call is None or tick.in_flight.executions.get(call.parent) is not ended.execution:
        tick.tell_to_wait(ended.answer)
    else:
        tick.in_flight.waiters[call.id] = Waiter(
            ended.execution, call.parent, call.slot, ended.answer
        )


def _has_work_in_flight(tick: TickContext, scope: str) -> bool:
    in_flight = tick.in_flight
    return any(waiter.scope == scope for waiter in in_flight.waiters.values()) or any(
        call.parent == scope and call.kind == "step" and call.id in in_flight.executions
        for call in tick.state.calls.values()
    )


def _entry(tick: TickContext, scope: str, slot: str) -> Entry | None:
    return tick.state.journals.get(scope, Journal()).entries.get(slot)
