"""Registers the expiry sweep, and cancels the jobs of a session when it is deleted."""

from django.db.models.signals import post_delete

from agentconsole.core import jobs
from interventions.retention import expiry
from sessions import ports
from sessions.models import Session


def connect() -> None:
    ports.sweeps.append(expiry.sweep)
    post_delete.connect(_cancel_jobs, sender=Session)


def _cancel_jobs(instance: Session, **signal: object) -> None:
    jobs.cancel_for_session(instance.id)
