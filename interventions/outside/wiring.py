"""Provides `sessions` with the listener and the sweeper's job that end outside calls."""

from interventions.outside import timeouts
from sessions import ports


def connect() -> None:
    ports.listeners.append(timeouts.listen)
    ports.sweeper_jobs.append(timeouts.sweep)
