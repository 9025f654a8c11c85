"""Registers the jobs, the listener, and the sources of objections and of agreement."""

from agentconsole.core import jobs
from interventions import request_context
from interventions.controls import agreement
from interventions.quality.second_opinion import costs, holding, job, requests
from sessions import ports


def connect() -> None:
    jobs.register(job.SECOND_OPINION, costs.COUNT_COST)
    ports.listeners.append(requests.listen)
    request_context.check_sources.append(requests.checks_on)
    agreement.provide(holding.Opinions())
