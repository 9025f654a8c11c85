"""Ends calls that will not run, or not run on."""

from sessions import ports, stopping
from sessions.calls import results, wording
from sessions.calls.results import Result
from sessions.log.append import locked_log
from sessions.log.events import ConversationTakenOver, InterruptResolved, TurnAborted
from sessions.runner.tick_context import Scene
from sessions.state.calls import Call


def settle(scene: Scene, call: Call) -> None:
    resolved = call.resolution
    assert resolved is not None
    if call.interrupt_kind == "hand_over" and resolved.outcome == "approved":
        person = resolved.by or ""
        stopping.stop(scene.log, "preempted", person)
        scene.log.append(ConversationTakenOver(by=person))
    if result := results.of_decision(call, resolved):
        scene.finish(call, result)
    else:
        cancel(scene, call)


def cancel(scene: Scene, call: Call) -> None:
    if call.status == "asked" and call.interrupt_id:
        withdraw(scene, call.interrupt_id, is_copy=call.forked)
    if call.child and not call.forked:
        with locked_log(call.child) as child:
            if child.session.status in ("running", "waiting"):
                stopping.stop(child, "cancelled", "")
    text = wording.cancelled(call, taken_over=bool(scene.state.taken_over_by))
    scene.finish(call, Result("cancelled", text))


def withdraw(scene: Scene, interrupt_id: str, *, is_copy: bool = False) -> None:
    """A copied event names the original session's interrupt, which must be left alone."""
    if is_copy or scene.is_rehearsal:
        scene.log.append(InterruptResolved(interrupt_id=interrupt_id, outcome="cancelled"))
    else:
        ports.gate().close(scene.log, reason="The agent no longer needs it.", only=[interrupt_id])


def halt(scene: Scene, call: Call) -> None:
    """Code that is changing something is told, and left to finish. Other code is dropped."""
    body = scene.activity.bodies[call.id]
    body.cancelled = True
    if not scene.changes_things(body):
        scene.abandon(body)


def leave_undecided(scene: Scene, call: Call) -> None:
    """In a rehearsal nobody will decide the other open requests."""
    if call.parent:
        end_rehearsal(scene, "another request is still open.")
    scene.finish(call, Result("cancelled", wording.UNDECIDED))


def end_rehearsal(scene: Scene, request: str) -> None:
    detail = f"It would wait for a person here: {request}"
    scene.log.append(TurnAborted(reason="cancelled", detail=detail))
