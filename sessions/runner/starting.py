"""Starts calls. A body is launched only after the commit that records its start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agentconsole.sdk import loops, secrets
from agentconsole.sdk.agent import Agent, Workflow
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import Rejected
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.operations import Effect
from agentconsole.sdk.plain import as_text
from agentconsole.sdk.tools import AnyTool
from sessions import ports
from sessions.events import CallStarted
from sessions.log import NeedsLock
from sessions.models import Session
from sessions.ports import Allowed, Asked, Denied
from sessions.runner import closing, preparing, results, wording
from sessions.runner.body import Body
from sessions.runner.database import in_thread, patiently
from sessions.runner.reports import Prepared, Ready, Result
from sessions.runner.scene import Scene, Stage
from sessions.state.calls import Call, Entry
from sessions.state.fold import State, rejection_key


def start(scene: Scene, agent: Agent, call: Call) -> None:
    match call.kind:
        case "tool":
            _start_tool(scene, agent, call)
        case "workflow":
            _start_workflow(scene, agent, call)
        case "step":
            _start_step(scene, call)
        case "receive" if arrived := scene.state.callbacks.get(call.name):
            scene.finish(call, results.of_value(call, arrived[0]))


def _start_tool(scene: Scene, agent: Agent, call: Call) -> None:
    if call.id in scene.activity.preparing:
        return
    prepared = scene.activity.prepared.pop(call.id, None)
    if _must_wait(scene, call, tool=call.name):
        return
    session = scene.log.session
    if prepared is None and preparing.is_quick(agent, call):
        if tool := preparing.known_tool(agent, call):
            _lock_for(scene, tool.effect)  # early, so that the author's validators run once
        prepared = preparing.prepare(session, call)
    match prepared:
        case None:
            scene.activity.preparing.add(call.id)
            work = partial(_prepare_apart, session, replace(call), scene.stage)
            scene.effects.append(partial(in_thread, work))
        case Result():
            scene.finish(call, prepared)
        case Ready():
            _pass_gate(scene, agent, call, prepared)


def _prepare_apart(session: Session, call: Call, stage: Stage) -> None:
    stage.post(Prepared(call.id, patiently(lambda: preparing.prepare(session, call))))


def _pass_gate(scene: Scene, agent: Agent, call: Call, ready: Ready) -> None:
    tool, proposal, turn = ready.tool, ready.proposal, scene.state.turn
    _lock_for(scene, tool.effect)
    rejections = turn.rejections if turn else None
    comment = rejections.get(rejection_key(tool.name, proposal.args)) if rejections else None
    if comment is not None and call.interrupt_id is None and not call.attempt:
        scene.finish(call, Result("rejected", wording.rejected(comment), comment=comment))
        return
    verdict: Allowed | Denied | Asked = Allowed(call.rule)
    if not preparing.is_resuming(call, tool):
        is_what_was_seen = call.tool_version == tool.version and call.args == proposal.args
        approved_in = call.approved_in if is_what_was_seen else None
        verdict = ports.gate().review(scene.log, proposal, approved_in)
    # A rehearsed approval is nobody's approval, so the call it is about never runs.
    is_only_rehearsed = call.approved_in is not None and not call.attempt
    match verdict:
        case Denied():
            scene.finish(call, Result("denied", wording.denied(verdict.reason), rule=verdict.rule))
        case _ if scene.is_rehearsal and (tool.effect != "read" or is_only_rehearsed):
            text = wording.simulated(proposal.preview, would_ask=isinstance(verdict, Asked))
            scene.finish(call, Result("simulated", text))
        case Asked() if scene.is_rehearsal:
            closing.end_rehearsal(scene, proposal.summary)
        case Allowed():
            # A plain read's arguments stand in the reply already, and nothing will need them.
            is_needed = tool.takes_context or tool.secret or call.interrupt_id
            is_plain = tool.effect == "read" and not is_needed
            started = CallStarted(
                call_id=call.id,
                effect=tool.effect,
                args=None if is_plain else proposal.args,
                secret=tool.secret,
                summary="" if is_plain and tool.summary is None else proposal.summary,
                tool_version="" if is_plain else tool.version,
                rule=verdict.rule,
            )
            scene.log.append(started)
            code = _reviewed if tool.review_result else _plain
            _launch(scene, agent, call, partial(code, tool, proposal.args), tool.timeout)


def _start_workflow(scene: Scene, agent: Agent, call: Call) -> None:
    if not isinstance(agent, Workflow):
        scene.finish(call, Result("error", f"{agent.name} is no longer a workflow."))
    elif scene.state.turn and not _must_wait(scene, call):
        message = scene.state.turn.message or ""
        scene.log.append(CallStarted(call_id=call.id))
        _launch(scene, agent, call, lambda ctx: agent.function(ctx, message), None)


def _start_step(scene: Scene, step: Call) -> None:
    """Only its function can run a step, so one that nobody waits at stays as it is."""
    waiter = scene.activity.waiters.get(step.id)
    if waiter is None:
        return
    _lock_for(scene, step.effect)
    if scene.is_rehearsal and step.effect != "read":
        scene.finish(step, Result("simulated", wording.simulated()))
    elif not _must_wait(scene, step):
        scene.log.append(CallStarted(call_id=step.id, effect=step.effect, summary=step.name))
        del scene.activity.waiters[step.id]
        body = scene.activity.bodies[step.id] = waiter.body
        scene.effects.append(partial(body.enter, replace(step), waiter.timeout, waiter.answer))


def _lock_for(scene: Scene, effect: Effect) -> None:
    """A statement that waits for a row would miss a pause that came meanwhile. No write may."""
    if effect != "read" and not scene.log.is_locked:
        raise NeedsLock


def _must_wait(scene: Scene, call: Call, *, tool: str = "") -> bool:
    if scene.draining or scene.is_held(tool=tool):
        scene.held_calls.add(call.id)
        return True
    return False


def _launch(
    scene: Scene, agent: Agent, call: Call, code: Callable[[Context], Any], timeout: float | None
) -> None:
    known = _finished_operations(scene.state, call)
    body = Body(scene.log.session, agent, call, known, scene.stage.post)
    scene.activity.bodies[call.id] = body
    scene.effects.append(partial(body.start, code, timeout))


def _finished_operations(state: State, call: Call) -> dict[tuple[str, str], Entry]:
    journal = state.journals.get(call.id)
    if journal is None:
        return {}
    known = {
        (call.id, slot): entry
        for slot, entry in journal.entries.items()
        if entry.result and not entry.is_void
    }
    for step in state.children(call):
        known |= _finished_operations(state, step)
    return known


def _plain(tool: AnyTool, args: JsonObject, ctx: Context) -> Any:
    return tool.invoke(ctx, args)


def _reviewed(tool: AnyTool, args: JsonObject, ctx: Context) -> str:
    """As a step, so that the pause after it does not run the tool again."""
    text = ctx.step(
        tool.name, lambda: as_text(loops.resolved(tool.invoke(ctx, args))), timeout=None
    )
    text = secrets.scrubbed(text, args, tool.secret)
    reason = f"Check the result of {tool.name} before the agent reads it."
    try:
        return ctx.ask(reason, answer=str, code="review_result", default=text)
    except Rejected as refusal:
        return f"The call ran, but its result was withheld. {refusal}"
