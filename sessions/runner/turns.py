"""Starts and ends turns, and records what the model says."""

import logging
from functools import partial

from django.conf import settings

from agentconsole import providers
from agentconsole.sdk.agent import Agent, Workflow
from agentconsole.sdk.errors import SetupError
from sessions import ports
from sessions.log import events
from sessions.log.events import ContextCompacted, ModelFailed, TurnAborted, TurnEnd
from sessions.runner import plan
from sessions.runner.model.compaction import token_usage
from sessions.runner.model.model_call import ModelCall
from sessions.runner.reports import FromModel, Replied
from sessions.runner.tick_context import TickContext
from sessions.runner.tools import closing, subagents
from sessions.runner.tools.user_code import new_call_id
from sessions.state.fold import Turn

logger = logging.getLogger(__name__)


def make(tick: TickContext, move: plan.TurnMove) -> None:
    log, turn = tick.log, tick.state.turn
    match move:
        case plan.StartTurn():
            log.append(events.TurnStarted(workflow=isinstance(tick.agent, Workflow)))
        case plan.AskModel() if turn and tick.agent:
            _ask_model(tick, tick.agent, turn)
        case plan.GuardLoop() if tick.is_rehearsal:
            closing.end_rehearsal(tick, move.reason)
        case plan.GuardLoop():
            ports.gate().guard_loop(log, move.reason)
        case plan.AbortTurn():
            log.append(TurnAborted(reason=move.reason, detail=move.detail))
        case plan.EndTurn() if turn:
            _end(tick, turn, move.reason)


def record_model_report(tick: TickContext, report: FromModel) -> None:
    model_call, turn, news = report.model_call, tick.state.turn, report.news
    if model_call is not tick.in_flight.model_call:
        return
    is_current = turn is not None and model_call.fits(turn)
    if isinstance(news, ModelFailed) and news.retry_in is not None:
        logged = tick.log.append(news)
        tick.effects.append(partial(model_call.stream.resume, logged.seq))
        return
    model_call.stream.close()
    tick.in_flight.model_call = None
    match news:
        case _ if not is_current:
            pass
        case ContextCompacted():
            tick.log.append(news)
        case Replied():
            _record_reply(tick, news)
        case ModelFailed():
            tick.log.append(news)
            tick.log.flush()
            if not (news.transient and tick.is_held(model=news.model)):
                tick.log.append(TurnAborted(reason="failed", detail=news.error))


def drop_model_call(tick: TickContext) -> ModelCall | None:
    model_call, tick.in_flight.model_call = tick.in_flight.model_call, None
    if model_call:
        tick.effects.append(model_call.cancel)
    return model_call


def _ask_model(tick: TickContext, agent: Agent, turn: Turn) -> None:
    try:
        model = providers.resolve(agent.model)
    except SetupError as error:
        tick.log.append(TurnAborted(reason="failed", detail=str(error)))
        return
    if tick.draining or tick.is_held(model=model.name):
        return
    if tick.state.unread:
        tick.log.append(events.MessagesRead())
    model_call = ModelCall(tick.log.session, agent, model, turn, tick.run.post)
    tick.in_flight.model_call = model_call
    tick.effects.append(lambda: model_call.start(tick.run.history_cache))


def _record_reply(tick: TickContext, replied: Replied) -> None:
    reply, most = replied.reply, settings.CONFIG.limits.calls_per_reply
    if len(reply.calls) > most:
        error = (
            f"The model made {len(reply.calls):,} calls in one reply, and none was run. "
            f"The limit is {most} (AGENTCONSOLE_MAX_CALLS_PER_REPLY)."
        )
        tick.log.append(ModelFailed(model=reply.model, error=error, transient=False))
        tick.log.append(TurnAborted(reason="failed", detail=error))
        return
    calls = [
        events.ProposedCall(
            id=new_call_id(tick, index),
            tool=call.name,
            arguments=call.arguments,
            secret=replied.secrets[call.name],
            provider_state=call.provider_state,
        )
        for index, call in enumerate(reply.calls)
    ]
    tick.log.append(
        events.AgentReplied(
            text=reply.text,
            calls=tuple(calls),
            reasoning=reply.reasoning,
            model=reply.model,
            usage=token_usage(reply.usage),
            truncated=reply.truncated,
            provider_state=reply.provider_state,
        )
    )


def _end(tick: TickContext, turn: Turn, reason: TurnEnd) -> None:
    text = turn.answer or ""
    if model_call := drop_model_call(tick):
        written = model_call.stream.close()
        text = written["text"]
        if any(written.values()):
            reasoning = written["reasoning"]
            tick.log.append(events.AgentReplied(text=text, reasoning=reasoning, partial=True))
    if turn.guard_id:
        closing.withdraw(tick, turn.guard_id)
    finished = events.TurnFinished(reason=reason, text=text, detail=turn.detail)
    tick.log.append(finished)
    if reason == "failed":
        tick.effects.append(partial(logger.warning, "A turn failed: %s", turn.detail))
    if not tick.state.wants_turn:
        subagents.answer_parent(tick.log.session, finished)
