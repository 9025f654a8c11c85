"""Puts a briefing to an agent's second model. Nothing here uses the database."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from django.conf import settings

from agentconsole import providers
from agentconsole.providers.fallback import Fallback
from agentconsole.providers.served import ServedModel
from agentconsole.providers.settings import only
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.agent import Agent, OutsideAgent
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import (
    ContextOverflow,
    Model,
    ModelError,
    ModelRequest,
    Reply,
    UserMessage,
)
from interventions.policy.second_opinions import agent_with_opinion as agent_with_opinion
from interventions.quality.second_opinion import answers, prompt
from interventions.quality.second_opinion.answers import Answer
from interventions.quality.second_opinion.briefing import Briefing
from sessions.runner.model.compaction import token_usage
from sessions.runner.model.model_call import model_loop

logger = logging.getLogger(__name__)

# They say where a request may be sent and what may be kept of it. The agent's other settings
# shape the agent's own answers.
_PRIVACY_SETTINGS = ("store", "provider", "inference_geo", "prompt_cache_retention")
_SMALLEST_ROOM = 2000


def ask(
    model: Model, briefing: Briefing, instructions: str = "", passed_on: JsonObject | None = None
) -> Answer:
    """Return a model's opinion of one call. If the model fails or is too slow, that is `unsure`.

    `instructions` are the agent's, and `passed_on` is the result of `settings_for`.
    """
    try:
        reply = model_loop.submit(_reply(model, briefing, instructions, passed_on or {})).result()
    except ModelError as error:  # the model has made its own retries
        logger.warning("%s gave no second opinion. %s", model.name, error)
        return answers.NO_ANSWER
    answer = answers.read(reply, briefing)
    return replace(answer, model=reply.model or model.name, usage=token_usage(reply.usage))


def settings_for(agent: Agent | OutsideAgent, model: Model) -> JsonObject:
    """Return the agent's privacy settings, but not for a server that the agent does not use."""
    if isinstance(agent, Agent):
        with suppress(SetupError):  # a workflow may have no model
            if set(_servers([model])) <= set(_servers([providers.resolve(agent.model)])):
                return only(agent.settings, _PRIVACY_SETTINGS)
    return {}


async def _reply(
    model: Model, briefing: Briefing, instructions: str, passed_on: JsonObject
) -> Reply:
    """If the briefing is too long for the model, the start of the conversation is left out."""
    seconds, room = settings.CONFIG.second_opinion_seconds, prompt.MAX_CHARS
    try:
        async with asyncio.timeout(seconds):
            while True:
                # In a thread, since a long conversation would stall every stream on this loop.
                text = await asyncio.to_thread(prompt.write, instructions, briefing, room)
                request = ModelRequest(prompt.INSTRUCTIONS, [UserMessage(text)], settings=passed_on)
                try:
                    return await model.complete(request, lambda progress: None)
                except ContextOverflow:
                    room = min(room, len(text)) // 2
                    if room < _SMALLEST_ROOM:
                        raise
    except TimeoutError:
        raise ModelError(f"It did not answer within {seconds:g} seconds.") from None


def _servers(models: Sequence[Model]) -> Iterator[str]:
    for model in models:
        if isinstance(model, Fallback):
            yield from _servers(model.models)
        else:
            yield model.endpoint.host if isinstance(model, ServedModel) else type(model).__name__
