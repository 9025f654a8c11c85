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
from sessions.runner.model.model_call import Thought
from sessions.runner.reports import FromModel, Replied
from sessions.runner.tick_context import Scene
from sessions.runner.tools import closing, subagents
from sessions.runner.tools.user_code import new_call_id
from sessions.state.fold import Turn

logger = logging.getLogger(__name__)


def make(scene: Scene, move: plan.TurnMove) -> None:
    log, turn = scene.log, scene.state.turn
    match move:
        case plan.StartTurn():
            log.append(events.TurnStarted(workflow=isinstance(scene.agent, Workflow)))
        case plan.AskModel() if turn and scene.agent:
            _ask_model(scene, scene.agent, turn)
        case plan.GuardLoop() if scene.is_rehearsal:
            closing.end_rehearsal(scene, move.reason)
        case plan.GuardLoop():
            ports.gate().guard_loop(log, move.reason)
        case plan.AbortTurn():
            log.append(TurnAborted(reason=move.reason, detail=move.detail))
        case plan.EndTurn() if turn:
            _end(scene, turn, move.reason)


def hear(scene: Scene, report: FromModel) -> None:
    thought, turn, news = report.thought, scene.state.turn, report.news
    if thought is not scene.activity.thought:
        return
    is_current = turn is not None and thought.fits(turn)
    if isinstance(news, ModelFailed) and news.retry_in is not None:
        logged = scene.log.append(news)
        scene.effects.append(partial(thought.stream.resume, logged.seq))
        return
    thought.stream.close()
    scene.activity.thought = None
    match news:
        case _ if not is_current:
            pass
        case ContextCompacted():
            scene.log.append(news)
        case Replied():
            _record_reply(scene, news)
        case ModelFailed():
            scene.log.append(news)
            scene.log.flush()
            if not (news.transient and scene.is_held(model=news.model)):
                scene.log.append(TurnAborted(reason="failed", detail=news.error))


def drop_thought(scene: Scene) -> Thought | None:
    thought, scene.activity.thought = scene.activity.thought, None
    if thought:
        scene.effects.append(thought.cancel)
    return thought


def _ask_model(scene: Scene, agent: Agent, turn: Turn) -> None:
    try:
        model = providers.resolve(agent.model)
    except SetupError as error:
        scene.log.append(TurnAborted(reason="failed", detail=str(error)))
        return
    if scene.draining or scene.is_held(model=model.name):
        return
    if scene.state.unread:
        scene.log.append(events.MessagesRead())
    thought = Thought(scene.log.session, agent, model, turn, scene.stage.post)
    scene.activity.thought = thought
    scene.effects.append(lambda: thought.start(scene.stage.memory))


def _record_reply(scene: Scene, replied: Replied) -> None:
    reply, most = replied.reply, settings.CONFIG.limits.calls_per_reply
    if len(reply.calls) > most:
        error = (
            f"The model made {len(reply.calls):,} calls in one reply, and none was run. "
            f"The limit is {most} (AGENTCONSOLE_MAX_CALLS_PER_REPLY)."
        )
        scene.log.append(ModelFailed(model=reply.model, error=error, transient=False))
        scene.log.append(TurnAborted(reason="failed", detail=error))
        return
    calls = [
        events.ProposedCall(
            id=new_call_id(scene, index),
            tool=call.name,
            arguments=call.arguments,
            secret=replied.secrets[call.name],
            provider_state=call.provider_state,
        )
        for index, call in enumerate(reply.calls)
    ]
    scene.log.append(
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


def _end(scene: Scene, turn: Turn, reason: TurnEnd) -> None:
    text = turn.answer or ""
    if thought := drop_thought(scene):
        written = thought.stream.close()
        text = written["text"]
        if any(written.values()):
            reasoning = written["reasoning"]
            scene.log.append(events.AgentReplied(text=text, reasoning=reasoning, partial=True))
    if turn.guard_id:
        closing.withdraw(scene, turn.guard_id)
    finished = events.TurnFinished(reason=reason, text=text, detail=turn.detail)
    scene.log.append(finished)
    if reason == "failed":
        scene.effects.append(partial(logger.warning, "A turn failed: %s", turn.detail))
    if not scene.state.wants_turn:
        subagents.answer_parent(scene.log.session, finished)
