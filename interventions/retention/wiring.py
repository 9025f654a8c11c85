"""Gives the sweeper the sessions that have outlived the schedule."""

from interventions.retention import expiry
from sessions import ports


def connect() -> None:
    ports.sweeper_jobs.append(expiry.sweep)
