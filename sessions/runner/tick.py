"""One commit of a run: record what has happened, then make every move that follows."""

from collections.abc import Sequence

from sessions import registry
from sessions.log.events import CallPaused, ModelUsed, TurnAborted
from sessions.runner import deploys, plan, turns
from sessions.runner.reports import Ended, FromModel, Prepared, Reached, Report, TimedOut
from sessions.runner.tick_context import Scene
from sessions.runner.tools import closing, starting, user_code
from sessions.state.calls import Call

MOST_TAKEOVERS = 5

_CUT_OFF = "It was cut off before its result was recorded: its worker stopped, or time ran out."
_EVENTS_PER_REHEARSED_STEP = 100


def play(scene: Scene, reports: Sequence[Report]) -> None:
    for report in reports:
        _hear(scene, report)
    if scene.draining:
        _wind_down(scene)
    activity = scene.activity
    while True:
        before = (scene.state.seq, len(activity.bodies))
        user_code.record_endings(scene)
        _move_turn(scene)
        for call in list(scene.state.calls.values()):
            if call.id in scene.state.calls and call.id not in scene.held_calls:
                _move_call(scene, call)
        if before == (scene.state.seq, len(activity.bodies)):
            # Only now is it known which of the awaited calls must wait for a person.
            waiting = len(activity.waiters)
            user_code.answer_waiters(scene)
            if len(activity.waiters) == waiting or not activity.leaving:
                return


def _hear(scene: Scene, report: Report) -> None:
    match report:
        case FromModel():
            turns.hear(scene, report)
        case Prepared() if report.call_id in scene.activity.preparing:
            scene.activity.preparing.remove(report.call_id)
            scene.activity.prepared[report.call_id] = report.result
        case Reached():
            user_code.reach(scene, report)
        case Ended():
            scene.activity.leaving.append(report)
        case TimedOut():
            user_code.time_out(scene, report)
        case ModelUsed():
            scene.log.append(report)


def _move_turn(scene: Scene) -> None:
    turn = scene.state.turn
    has_work = (not turn.ending and turn.answer is None) if turn else scene.state.wants_turn
    if scene.agent is None and has_work and deploys.leave_agent(scene):
        return
    if turn and not turn.ending and turn.answer is None and (abort := _obstacle(scene)):
        scene.log.append(abort)
    is_thinking = scene.activity.thought is not None
    if move := plan.for_turn(scene.state, scene.agent, is_thinking=is_thinking):
        turns.make(scene, move)


def _move_call(scene: Scene, call: Call) -> None:
    match move := plan.for_call(scene.state, call, scene.activity.bodies):
        case plan.Start() if scene.agent:
            starting.start(scene, scene.agent, call)
        case plan.Start() if call.insisted and not deploys.leave_agent(scene):
            closing.cancel(scene, call)
        case plan.Settle():
            closing.settle(scene, call)
        case plan.Cancel():
            scene.activity.preparing.discard(call.id)
            closing.cancel(scene, call)
        case plan.Halt():
            closing.halt(scene, call)
        case plan.PauseOn():
            scene.log.append(CallPaused(call_id=call.id, on=move.steps))
        case plan.AskIfItHappened():
            scene.open_unknown_outcome(call, _CUT_OFF)
        case None if scene.is_rehearsal and call.status == "asked":
            closing.leave_undecided(scene, call)


def _obstacle(scene: Scene) -> TurnAborted | None:
    session = scene.log.session
    if session.takeovers > MOST_TAKEOVERS:
        detail = (
            f"Workers took this turn over {MOST_TAKEOVERS} times in a row and got no further. "
            "See their logs, then retry it."
        )
        return TurnAborted(reason="failed", detail=detail)
    if scene.agent is None:
        return TurnAborted(reason="failed", detail=registry.explain_missing(session.agent))
    if (bounds := session.bounds) and not scene.state.calls.keys() - scene.activity.bodies.keys():
        new_events = session.last_seq - (session.forked_at or 0)
        too_long = new_events > bounds["steps"] * _EVENTS_PER_REHEARSED_STEP
        if too_long or (session.steps >= bounds["steps"] and not scene.state.calls):
            return TurnAborted(reason="max_steps", detail="The rehearsal reached its last step.")
        if session.input_tokens + session.output_tokens >= bounds["tokens"]:
            return TurnAborted(reason="token_budget", detail="The rehearsal used its tokens.")
    return None


def _wind_down(scene: Scene) -> None:
    """Drop what another worker can do again, and wait only for what changes things."""
    turns.drop_thought(scene)
    scene.activity.preparing.clear()
    for body in set(scene.activity.bodies.values()):
        if not scene.changes_things(body):
            scene.abandon(body)
