"""Serves running bodies: records what they reach and how they end, and answers them."""

from functools import partial

from agentconsole.sdk.operations import Ask, CallTool, HandOver, RunAgent, Step
from sessions import ports
from sessions.calls import lifecycle, results
from sessions.calls.results import Result
from sessions.log.append import Log
from sessions.log.events import CallKind, CallPaused
from sessions.ports import Allowed, Denied, Question
from sessions.runner import plan
from sessions.runner.in_flight import Waiter
from sessions.runner.reports import Doubt, Ended, Reached, TimedOut, Unwound
from sessions.runner.tick_context import Scene
from sessions.runner.tools import closing, subagents
from sessions.state.calls import Call, Entry, Journal, slot_key
from sessions.state.fold import State

_CALL_ID = "c{seq:06d}{index:02d}"  # nine letters and digits, which every provider accepts


def new_call_id(scene: Scene, index: int = 0) -> str:
    return _CALL_ID.format(seq=scene.log.session.last_seq + 1, index=index)


def reach(scene: Scene, reached: Reached) -> None:
    request, activity, state = reached.request, scene.activity, scene.state
    scope = state.calls.get(request.parent_id)
    is_live = scope is not None and activity.bodies.get(scope.id) is reached.body
    if scope is None or not is_live:
        scene.turn_away(reached.answer)
        return
    slot = slot_key(request.kind, request.name, request.occurrence)
    entry = _entry(scene, scope.id, slot)
    if entry is None or entry.is_void or entry.fingerprint != request.fingerprint:
        call_id = new_call_id(scene)
        scene.log.append(request.model_copy(update={"call_id": call_id}))
        if plan.is_wanted(state, state.calls[call_id], activity.bodies):
            _open(scene, state.calls[call_id], reached)
    else:
        call_id = entry.call_id
    operation = reached.operation
    activity.waiters[call_id] = Waiter(
        reached.body,
        scope.id,
        slot,
        reached.answer,
        timeout=operation.timeout if isinstance(operation, Step) else None,
        tool=operation.tool if isinstance(operation, CallTool) else None,
        is_same_function=reached.is_same_function,
    )


def record_endings(scene: Scene) -> None:
    """An ending waits for the operations that its code left in flight, as `gather` can."""
    activity = scene.activity
    for ended in list(activity.leaving):
        if activity.bodies.get(ended.call_id) is not ended.body:
            record_late(scene.log, scene.state, ended)
            scene.turn_away(ended.answer)
        elif _has_work_in_flight(scene, ended.call_id):
            continue
        else:
            del activity.bodies[ended.call_id]
            if ended.call_id == ended.body.call_id:  # tasks that it left behind must unwind
                scene.effects.append(partial(ended.body.abandon, interrupt=False))
            _record(scene, ended, activity.blocked.pop(ended.call_id, ()))
        activity.leaving.remove(ended)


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


def time_out(scene: Scene, timed_out: TimedOut) -> None:
    call = scene.state.calls.get(timed_out.call_id)
    if call is None or scene.activity.bodies.get(call.id) is not timed_out.body:
        return
    scene.abandon(timed_out.body)
    cause = f"It did not finish within {timed_out.seconds:g} seconds."
    if plan.writes_cut_off_inside(scene.state, call) or call.status != "running":
        return
    if call.effect == "write":
        scene.open_unknown_outcome(call, cause)
    else:
        scene.finish(call, Result("timeout", cause))


def answer_waiters(scene: Scene) -> None:
    activity = scene.activity
    waiting = [(key, w, _entry(scene, w.scope, w.slot)) for key, w in activity.waiters.items()]
    # In the order of the log, which is the order in which a later run gets them.
    for call_id, waiter, entry in sorted(waiting, key=lambda w: w[2].finished_at if w[2] else 0):
        call = scene.state.calls.get(call_id)
        if call and (call_id in activity.bodies or call_id in activity.preparing):
            continue
        del activity.waiters[call_id]
        if entry and entry.result and entry.result.outcome != "cancelled":
            give = partial(waiter.body.give_result, waiter.answer, entry.result, entry.finished_at)
            scene.effects.append(give)
        else:
            activity.blocked[waiter.scope] = (*activity.blocked.get(waiter.scope, ()), call_id)
            scene.turn_away(waiter.answer)


def _open(scene: Scene, call: Call, reached: Reached) -> None:
    match operation := reached.operation:
        case Ask() | HandOver() if scene.is_rehearsal:
            closing.end_rehearsal(scene, operation.reason)
        case Ask():
            question = Question(
                call_id=call.id,
                code=operation.code,
                reason=operation.reason,
                priority=operation.priority,
                schema=operation.schema,
                default=operation.default,
                evidence=reached.evidence,
            )
            match verdict := ports.gate().ask(scene.log, question):
                case Allowed():
                    scene.finish(call, results.of_value(call, verdict.answer, rule=verdict.rule))
                case Denied():
                    scene.finish(call, results.of_denial(verdict))
        case HandOver():
            ports.gate().hand_over(scene.log, call.id, operation.reason, operation.priority)
        case RunAgent():
            subagents.start_child(scene.log, scene.state, call, operation)


def _record(scene: Scene, ended: Ended, blocked_on: tuple[str, ...]) -> None:
    call = scene.state.calls.get(ended.call_id)
    # Otherwise a commit that seemed to fail has recorded it already.
    if call is not None and call.status == "running" and call.attempt == ended.attempt:
        match ended.ending:
            case _ if blocked_on:
                scene.log.append(CallPaused(call_id=call.id, on=blocked_on))
            case Result() as result:
                scene.finish(call, result, ms=ended.ms)
            case Doubt(cause):
                scene.open_unknown_outcome(call, cause)
            case Unwound() if ended.is_write:
                scene.open_unknown_outcome(call, "It was interrupted.")
            case Unwound():
                scene.finish(call, Result("crashed", "It was interrupted."), ms=ended.ms)
    if ended.answer is None:
        return
    if call is None or scene.activity.bodies.get(call.parent) is not ended.body:
        scene.turn_away(ended.answer)
    else:
        scene.activity.waiters[call.id] = Waiter(ended.body, call.parent, call.slot, ended.answer)


def _has_work_in_flight(scene: Scene, scope: str) -> bool:
    activity = scene.activity
    return any(waiter.scope == scope for waiter in activity.waiters.values()) or any(
        call.parent == scope and call.kind == "step" and call.id in activity.bodies
        for call in scene.state.calls.values()
    )


def _entry(scene: Scene, scope: str, slot: str) -> Entry | None:
    return scene.state.journals.get(scope, Journal()).entries.get(slot)
