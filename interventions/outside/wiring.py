"""Provides `sessions` with the listener and the sweeper's job that end outside calls."""

from interventions.outside import upkeep
from sessions import ports


def connect() -> None:
    ports.listeners.append(upkeep.listen)
    ports.sweeper_jobs.append(upkeep.sweep)
