"""Registers the outbox's listener, the jobs that send deliveries, and the sweep of old ones."""

from agentconsole.core import jobs
from interventions.webhooks import delivery, outbox, pruning
from sessions import ports


def connect() -> None:
    ports.listeners.append(outbox.listen)
    ports.sweeps.append(pruning.sweep)
    jobs.register(delivery.JSON, delivery.SLACK)
