"""Provides `sessions` with the outbox's listener and the sweeper's jobs."""

from interventions.webhooks import outbox
from interventions.webhooks.courier import Courier
from sessions import ports


def connect() -> None:
    ports.listeners.append(outbox.listen)
    ports.sweeper_jobs.append(Courier().sweep)
