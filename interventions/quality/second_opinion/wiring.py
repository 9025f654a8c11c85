"""Registers the jobs, the listener and the source of objections."""

from agentconsole.core import jobs
from interventions import request_context
from interventions.quality.second_opinion import costs, job, requests
from sessions import ports


def connect() -> None:
    jobs.register(job.SECOND_OPINION, costs.COUNT_COST)
    ports.listeners.append(requests.listen)
    request_context.check_sources.append(requests.checks_on)
