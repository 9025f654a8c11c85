"""The job that gets an opinion and stores it."""

import logging
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings

from agentconsole import providers
from agentconsole.core import clock, jobs
from agentconsole.core.models import Job
from agentconsole.core.problems import NotFound
from agentconsole.sdk.agent import Agent, OutsideAgent
from agentconsole.sdk.errors import SetupError
from interventions import request_context
from interventions.models import Interrupt
from interventions.quality.second_opinion import answers, asking, briefing, costs
from interventions.quality.second_opinion.answers import Answer
from interventions.quality.second_opinion.briefing import Briefing, Call
from interventions.quality.second_opinion.events import SecondOpinionGiven
from interventions.quality.second_opinion.models import Opinion, digest_of
from sessions.log.append import Log, locked_log
from sessions.log.session_secrets import SessionSecrets
from sessions.models import CallRecord, Session
from sessions.ports import Proposal

logger = logging.getLogger(__name__)


def enqueue(
    log: Log, call: Proposal | Interrupt | CallRecord, *, through: int = 0, **columns: Any
) -> None:
    """Ask for an opinion on a call as the log stands now, or as it stood at the event `through`."""
    session, now = log.session, clock.now()
    opinion = Opinion.objects.create(
        session=session,
        call_id=call.call_id,
        digest=digest_of(call.tool, call.args),
        call=Call.of(call).model_dump(exclude_defaults=True),
        through=through or session.last_seq,
        asked_at=now,
        **columns,
    )
    lane = lane_of(session.agent, is_held=opinion.holds_its_call)
    jobs.enqueue(
        SECOND_OPINION, Job(key=str(opinion.pk), lane=lane, session_id=session.id, due_at=now)
    )


def lane_of(agent: str, *, is_held: bool) -> str:
    """Calls that are held have a lane of their own, so that a storm of requests delays none."""
    return f"{'held' if is_held else 'asked'} {agent}"


def _run(job: Job) -> None:
    waiting = Opinion.objects.filter(pk=job.key, verdict="").select_related("session")
    if (opinion := waiting.defer("session__checkpoint").first()) is None:
        return
    session = opinion.session
    if (agent := asking.agent_with_opinion(session.agent)) is None:
        jobs.retry(job)  # during a deploy, another worker may have it
        return
    secrets, call = SessionSecrets.of(session), Call.model_validate(opinion.call)
    brief = briefing.load(session, opinion.call_id, call, opinion.through, secrets)
    with jobs.without_database(job):
        answer = _ask(agent, session, brief, secrets)
    _store(job, answer)


def _ask(
    agent: Agent | OutsideAgent, session: Session, brief: Briefing, secrets: SessionSecrets
) -> Answer:
    try:
        model = providers.resolve(agent.second_opinion or ())
    except SetupError as error:
        logger.warning("%s got no second opinion. %s", agent.name, error)
        return answers.NO_ANSWER
    instructions = secrets.mask(agent.current_instructions(session.context()))
    return asking.ask(model, brief, instructions, asking.settings_for(agent, model))


def _store(job: Job, answer: Answer) -> None:
    """Store the first answer that arrives. Only an objection changes what people see."""
    with suppress(NotFound), locked_log(str(job.session_id)) as log:  # it may have been erased
        row = Opinion.objects.filter(pk=job.key)
        if (opinion := row.filter(verdict="").first()) is None:
            return
        row.update(**asdict(answer) | {"usage": answer.usage and answer.usage.model_dump()})
        costs.count(log)
        row.update(given_seq=log.session.last_seq)
        if answer.is_objection:
            request_context.refresh(log)
        if opinion.holds_its_call:
            log.append(SecondOpinionGiven(call_id=opinion.call_id))


SECOND_OPINION = jobs.JobKind(
    "second_opinion",
    _run,
    max_attempts=3,
    on_give_up=lambda job: _store(job, answers.NO_ANSWER),
    lease=timedelta(seconds=settings.CONFIG.second_opinion_seconds + 10),
    concurrency=32,
    lane_concurrency=8,
)
