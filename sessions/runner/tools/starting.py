"""Starts calls. A body is launched only after the commit that records its start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agentconsole.runtime import loops, masking
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_text
from agentconsole.sdk.agent import Agent, Workflow
from agentconsole.sdk.context import Context
from agentconsole.sdk.errors import Rejected
from agentconsole.sdk.tools import AnyTool
from sessions import ports
from sessions.calls import lifecycle, proposals, repeats, results, wording
from sessions.calls.results import Result
from sessions.log.events import CallStarted
from sessions.models import Session
from sessions.ports import Allowed, Asked, Denied
from sessions.runner import deploys, plan
from sessions.runner.database import in_thread, patiently
from sessions.runner.reports import MissingTool, Prepared, Ready
from sessions.runner.tick_context import Scene, Stage
from sessions.runner.tools import closing, preparing
from sessions.runner.tools.execution import Body
from sessions.state.calls import Call, Journal
from sessions.state.fold import State, rejection_key
from sessions.state.matching import Matcher
from sessions.state.write_keys import key_of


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
    waiter = scene.activity.waiters.get(call.id)
    # Only the code that called it has the right tool. That code is gone after a stop.
    if call.parent in scene.state.calls and waiter is None:
        return
    if _must_wait(scene, call, tool=call.name):
        return
    session = scene.log.session
    tool = waiter.tool if waiter else preparing.known_tool(agent, call)
    if tool and not waiter and deploys.is_outdated(tool, call) and deploys.leave_call(scene, call):
        return
    if prepared is None and preparing.is_quick(agent, tool):
        prepared = preparing.prepare(session, call, tool)
    match prepared:
        case None:
            scene.activity.preparing.add(call.id)
            work = partial(_prepare_apart, session, replace(call), tool, scene.stage)
            scene.effects.append(partial(in_thread, work))
        case Result():
            scene.finish(call, prepared)
        case MissingTool():
            if not deploys.leave_call(scene, call):
                scene.finish(call, Result("invalid", prepared.explanation))
        case Ready():
            _pass_gate(scene, agent, call, prepared)


def _prepare_apart(session: Session, call: Call, tool: AnyTool | None, stage: Stage) -> None:
    stage.post(Prepared(call.id, patiently(lambda: preparing.prepare(session, call, tool))))


def _pass_gate(scene: Scene, agent: Agent, call: Call, ready: Ready) -> None:
    tool, proposal, turn = ready.tool, ready.proposal, scene.state.turn
    rejections = turn.rejections if turn else None
    comment = rejections.get(rejection_key(tool.name, proposal.args)) if rejections else None
    if comment is not None and call.interrupt_id is None and not call.attempt:
        scene.finish(call, Result("rejected", wording.rejected(comment), comment=comment))
        return

    verdict = _review(scene, call, ready)
    # A rehearsed approval is nobody's approval, so the call it is about never runs.
    is_only_rehearsed = call.approved_in is not None and not call.attempt
    match verdict:
        case Denied():
            scene.finish(call, results.of_denial(verdict))
        case _ if scene.is_rehearsal and (tool.effect != "read" or is_only_rehearsed):
            text = wording.simulated(proposal.preview, would_ask=isinstance(verdict, Asked))
            scene.finish(call, Result("simulated", text))
        case Asked() if scene.is_rehearsal:
            closing.end_rehearsal(scene, proposal.summary)
        case Allowed():
            can_pause = tool.takes_context or tool.review_result
            lifecycle.start(scene.log, call, proposal, verdict.rule, can_pause=can_pause)
            sent = proposals.sent_arguments(call)
            invoke = partial(tool.invoke, args=proposal.args, sent=sent)
            code = partial(_reviewed, tool, proposal.args, invoke) if tool.review_result else invoke
            _launch(scene, agent, call, code, tool.timeout)


def _review(scene: Scene, call: Call, ready: Ready) -> Allowed | Denied | Asked:
    tool, proposal = ready.tool, ready.proposal
    if tool.review_result and proposal.is_resuming and _has_run_its_step(scene.state, call):
        return Allowed(call.rule)
    if tool.effect != "read" and not call.attempt:
        key = key_of(call, proposal.args)
        warning = repeats.warning(scene.log.session, scene.state, call, key)
        proposal = replace(proposal, repeat_warning=warning)
    waiter = scene.activity.waiters.get(call.id)
    is_same_tool = call.tool_version == tool.version and (
        waiter is None or waiter.is_same_function or call.summary == proposal.summary
    )
    is_what_was_seen = is_same_tool and call.args == proposal.args
    return ports.gate().review(scene.log, proposal, call.approved_in if is_what_was_seen else None)


def _has_run_its_step(state: State, call: Call) -> bool:
    entries = state.journals.get(call.id, Journal()).entries.values()
    return any(each.kind == "step" and each.result and not each.is_void for each in entries)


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
    if scene.is_rehearsal and step.effect != "read":
        scene.finish(step, Result("simulated", wording.simulated()))
    elif warning := _repeat_warning(scene, step):
        scene.open_unknown_outcome(step, warning)
    elif not _must_wait(scene, step):
        scene.log.append(CallStarted(call_id=step.id, effect=step.effect, summary=step.name))
        del scene.activity.waiters[step.id]
        body = scene.activity.bodies[step.id] = waiter.body
        matcher = _matcher(scene.state, step)
        enter = partial(body.enter, replace(step), matcher, waiter.timeout, waiter.answer)
        scene.effects.append(enter)


def _repeat_warning(scene: Scene, step: Call) -> str:
    if step.effect == "read" or step.attempt or step.doubted:
        return ""
    return repeats.warning(scene.log.session, scene.state, step, key_of(step))


def _must_wait(scene: Scene, call: Call, *, tool: str = "") -> bool:
    if scene.draining or scene.is_held(tool=tool) or _waits_for_held_calls(scene, call):
        scene.held_calls.add(call.id)
        return True
    return False


def _waits_for_held_calls(scene: Scene, call: Call) -> bool:
    """Whether entering a paused call would only bring it to calls that cannot start here now."""
    if call.status != "paused":
        return False
    startable = plan.startable_inside(scene.state, call, scene.activity.bodies)
    if any(deploys.lacks_tool(each) and deploys.leave_call(scene, each) for each in startable):
        return True  # older code might not make the approved call at all
    return all(each in scene.state.calls for each in call.waiting_on) and all(
        _must_wait(scene, each, tool=each.name if each.kind == "tool" else "") for each in startable
    )


def _launch(
    scene: Scene, agent: Agent, call: Call, code: Callable[[Context], Any], timeout: float | None
) -> None:
    body = Body(scene.log.session, agent, call, _matcher(scene.state, call), scene.stage.post)
    scene.activity.bodies[call.id] = body
    scene.effects.append(partial(body.start, code, timeout))


def _matcher(state: State, call: Call) -> Matcher:
    return Matcher(state.journals.get(call.id, Journal()), state.calls)


def _reviewed(
    tool: AnyTool, args: JsonObject, invoke: Callable[[Context], Any], ctx: Context
) -> str:
    """As a step, so that the pause after it does not run the tool again."""
    text = ctx.step(tool.name, lambda: as_text(loops.resolved(invoke(ctx))), timeout=None)
    text = masking.scrubbed(text, args, tool.secret)
    reason = f"Check the result of {tool.name} before the agent reads it."
    try:
        return ctx.ask(reason, answer=str, code="review_result", default=text)
    except Rejected as refusal:
        return f"The call ran, but its result was withheld. {refusal}"
