"""Starts calls. Their code is launched only after the commit that records their start."""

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
from sessions.ports import Allowed, Asked, Denied, Held
from sessions.runner import deploys, plan
from sessions.runner.database import in_thread, retry_on_outage
from sessions.runner.reports import MissingTool, Prepared, Ready
from sessions.runner.tick_context import RunHandle, TickContext
from sessions.runner.tools import closing, preparing, stuck_threads
from sessions.runner.tools.execution import ToolExecution
from sessions.state.calls import Call, Journal
from sessions.state.fold import State, rejection_key
from sessions.state.matching import Matcher
from sessions.state.write_keys import key_of


def start(tick: TickContext, agent: Agent, call: Call) -> None:
    match call.kind:
        case "tool":
            _start_tool(tick, agent, call)
        case "workflow":
            _start_workflow(tick, agent, call)
        case "step":
            _start_step(tick, call)
        case "receive" if arrived := tick.state.callbacks.get(call.name):
            tick.finish(call, results.of_value(call, arrived[0]))


def _start_tool(tick: TickContext, agent: Agent, call: Call) -> None:
    if call.id in tick.in_flight.preparing:
        return
    prepared = tick.in_flight.prepared.pop(call.id, None)
    waiter = tick.in_flight.waiters.get(call.id)
    # Only the code that called it has the right tool. That code is gone after a stop.
    if call.parent in tick.state.calls and waiter is None:
        return
    if _must_wait(tick, call, tool=call.name):
        return
    session = tick.log.session
    tool = waiter.tool if waiter else preparing.known_tool(agent, call)
    if tool and not waiter and deploys.is_outdated(tool, call) and deploys.leave_call(tick, call):
        return
    if prepared is None and preparing.is_quick(agent, tool):
        prepared = preparing.prepare(session, call, tool)
    match prepared:
        case None:
            tick.in_flight.preparing.add(call.id)
            work = partial(_prepare_in_thread, session, replace(call), tool, tick.run)
            tick.effects.append(partial(in_thread, work))
        case Result():
            tick.finish(call, prepared)
        case MissingTool():
            if not deploys.leave_call(tick, call):
                tick.finish(call, Result("invalid", prepared.explanation))
        case Ready():
            _pass_gate(tick, agent, call, prepared)


def _prepare_in_thread(session: Session, call: Call, tool: AnyTool | None, run: RunHandle) -> None:
    run.post(Prepared(call.id, retry_on_outage(lambda: preparing.prepare(session, call, tool))))


def _pass_gate(tick: TickContext, agent: Agent, call: Call, ready: Ready) -> None:
    tool, proposal, turn = ready.tool, ready.proposal, tick.state.turn
    rejections = turn.rejections if turn else None
    comment = rejections.get(rejection_key(tool.name, proposal.args)) if rejections else None
    if comment is not None and call.interrupt_id is None and not call.attempt:
        tick.finish(call, Result("rejected", wording.rejected(comment), comment=comment))
        return

    verdict = _review(tick, call, ready)
    # Nobody really gave a rehearsed approval, so its call never runs, even if it only reads.
    is_only_rehearsed = call.approved_in is not None and not call.attempt
    match verdict:
        case Held():
            tick.note_hold(verdict)
            tick.held_calls.add(call.id)
        case Denied():
            tick.finish(call, results.of_denial(verdict))
        case _ if tick.is_rehearsal and (tool.effect != "read" or is_only_rehearsed):
            text = wording.simulated(proposal.preview, would_ask=isinstance(verdict, Asked))
            tick.finish(call, Result("simulated", text))
        case Asked() if tick.is_rehearsal:
            closing.end_rehearsal(tick, proposal.summary)
        case Allowed():
            can_pause = tool.takes_context or tool.review_result
            lifecycle.start(tick.log, call, proposal, verdict, can_pause=can_pause)
            sent = proposals.sent_arguments(call)
            invoke = partial(tool.invoke, args=proposal.args, sent=sent)
            code = partial(_reviewed, tool, proposal.args, invoke) if tool.review_result else invoke
            _launch(tick, agent, call, code, tool.timeout)


def _review(tick: TickContext, call: Call, ready: Ready) -> Allowed | Denied | Asked | Held:
    tool, proposal = ready.tool, ready.proposal
    if tool.review_result and proposal.is_resuming and _has_run_its_step(tick.state, call):
        return Allowed(call.rule)
    proposal = replace(proposal, seq=call.seq, started_seq=call.attempt, was_held=call.was_held)
    if tool.effect != "read" and not call.attempt:
        key = key_of(call, proposal.args)
        warning = repeats.warning(tick.log.session, tick.state, call, key)
        proposal = replace(proposal, repeat_warning=warning)
    waiter = tick.in_flight.waiters.get(call.id)
    is_same_tool = call.tool_version == tool.version and (
        waiter is None or waiter.is_same_function or call.summary == proposal.summary
    )
    is_what_was_seen = is_same_tool and call.args == proposal.args
    return ports.gate().review(tick.log, proposal, call.approved_in if is_what_was_seen else None)


def _has_run_its_step(state: State, call: Call) -> bool:
    entries = state.journals.get(call.id, Journal()).entries.values()
    return any(each.kind == "step" and each.result and not each.is_void for each in entries)


def _start_workflow(tick: TickContext, agent: Agent, call: Call) -> None:
    if not isinstance(agent, Workflow):
        tick.finish(call, Result("error", f"{agent.name} is no longer a workflow."))
    elif tick.state.turn and not _must_wait(tick, call):
        message = tick.state.turn.message or ""
        tick.log.append(CallStarted(call_id=call.id))
        _launch(tick, agent, call, lambda ctx: agent.function(ctx, message), None)


def _start_step(tick: TickContext, step: Call) -> None:
    """Start a step, if its function is waiting at it. Only that function can run it."""
    waiter = tick.in_flight.waiters.get(step.id)
    if waiter is None:
        return
    if tick.is_rehearsal and step.effect != "read":
        tick.finish(step, Result("simulated", wording.simulated()))
    elif warning := _repeat_warning(tick, step):
        tick.open_unknown_outcome(step, warning)
    elif not _must_wait(tick, step):
        tick.log.append(CallStarted(call_id=step.id, effect=step.effect, summary=step.name))
        del tick.in_flight.waiters[step.id]
        execution = tick.in_flight.executions[step.id] = waiter.execution
        matcher = _matcher(tick.state, step)
        enter = partial(execution.enter, replace(step), matcher, waiter.timeout, waiter.answer)
        tick.effects.append(enter)


def _repeat_warning(tick: TickContext, step: Call) -> str:
    if step.effect == "read" or step.attempt or step.had_unknown_outcome:
        return ""
    return repeats.warning(tick.log.session, tick.state, step, key_of(step))


def _must_wait(tick: TickContext, call: Call, *, tool: str = "") -> bool:
    call_id = call.id if call.was_held else ""  # so that other calls cost no query
    if (
        tick.draining
        or tick.is_held(tool=tool, call_id=call_id)
        or _lacks_a_thread(tick, call)
        or _waits_for_held_calls(tick, call)
    ):
        tick.held_calls.add(call.id)
        return True
    return False


def _lacks_a_thread(tick: TickContext, call: Call) -> bool:
    if call.kind == "step":  # it runs on the thread of its tool or workflow
        return False
    if held := stuck_threads.hold(tick.log.session.agent, call.name):
        tick.note_hold(held)
    return held is not None


def _waits_for_held_calls(tick: TickContext, call: Call) -> bool:
    """Return True if a paused call would only reach calls that cannot start here now."""
    if call.status != "paused":
        return False
    startable = plan.startable_inside(tick.state, call, tick.in_flight.executions)
    if any(deploys.lacks_tool(each) and deploys.leave_call(tick, each) for each in startable):
        return True  # older code might not make the approved call at all
    return all(each in tick.state.calls for each in call.waiting_on) and all(
        _must_wait(tick, each, tool=each.name if each.kind == "tool" else "") for each in startable
    )


def _launch(
    tick: TickContext,
    agent: Agent,
    call: Call,
    code: Callable[[Context], Any],
    timeout: float | None,
) -> None:
    execution = ToolExecution(
        tick.log.session, agent, call, _matcher(tick.state, call), tick.run.post
    )
    tick.in_flight.executions[call.id] = execution
    tick.effects.append(partial(execution.start, code, timeout))


def _matcher(state: State, call: Call) -> Matcher:
    return Matcher(state.journals.get(call.id, Journal()), state.calls)


def _reviewed(
    tool: AnyTool, args: JsonObject, invoke: Callable[[Context], Any], ctx: Context
) -> str:
    """Run a tool, and ask a person to check its result before the agent reads it.

    The tool runs as a step, so that resuming after the question does not run it again.
    """
    text = ctx.step(tool.name, lambda: as_text(loops.resolved(invoke(ctx))), timeout=None)
    text = masking.mask_in_text(text, args, tool.secret)
    reason = f"Check the result of {tool.name} before the agent reads it."
    try:
        return ctx.ask(reason, answer=str, code="review_result", default=text)
    except Rejected as refusal:
        return f"The call ran, but its result was withheld. {refusal}"
