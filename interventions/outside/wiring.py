"""Registers the listener and the job that end outside calls."""

from agentconsole.core import jobs
from interventions.outside import timeouts
from sessions import ports


def connect() -> None:
    ports.listeners.append(timeouts.listen)
    jobs.register(timeouts.DUE_CALLS)
