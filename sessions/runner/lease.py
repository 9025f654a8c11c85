"""Ensures one runner per session, by a lease that expires and a fence that each tick checks."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from agentconsole.core import clock
from sessions.log.append import Log
from sessions.models import Mode, Session, Status
from sessions.state import checkpoint
from sessions.state.fold import State

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another runner has the session, or it has no work."""


def length() -> timedelta:
    return timedelta(seconds=settings.CONFIG.lease_seconds)


def take(log: Log) -> int:
    """Take the session's lease, and return the new fence. Raises `LeaseLost`."""
    session, now = log.session, clock.now()
    is_taken = session.lease_until is not None and session.lease_until > now
    if is_taken or session.due_at is None or session.mode == Mode.OUTSIDE:
        raise LeaseLost
    if session.lease_until is not None:
        logger.warning("Recovering a session whose worker fell silent.")
    log.update(
        fence=session.fence + 1,
        lease_until=now + length(),
        lease_recoveries=session.lease_recoveries + (session.lease_until is not None),
        status=Status.RUNNING,
    )
    return session.fence


def check(log: Log, fence: int) -> None:
    until, now = log.session.lease_until, clock.now()
    if log.session.fence != fence or until is None:
        raise LeaseLost
    if until - now < length() / 2:  # the heartbeat skips a locked row, so renew here too
        log.update(lease_until=now + length())


def is_running_out(session: Session) -> bool:
    return session.lease_until is None or session.lease_until - clock.now() < length() / 4


def release(log: Log, state: State, *, due_at: datetime | None) -> None:
    """Save the checkpoint and release the lease.

    This holds the same lock as appends do, so no new event can be missed.
    """
    checkpoint.save(log, state)
    status = Status.RUNNING if due_at else _status_at_rest(state)
    log.update(lease_until=None, due_at=due_at, status=status, lease_recoveries=0)
    if due_at is None:
        log.update(is_decided=False)


def renew(fences: Mapping[UUID, int]) -> None:
    with transaction.atomic():
        leased = Session.objects.filter(id__in=fences, lease_until__isnull=False)
        rows = leased.select_for_update(skip_locked=True, no_key=True).values_list("id", "fence")
        ours = [session_id for session_id, fence in rows if fences[session_id] == fence]
        Session.objects.filter(id__in=ours).update(lease_until=clock.now() + length())


def claimable() -> QuerySet[Session]:
    """Return the sessions that have work, are due and have no live lease, in the order to run."""
    now = clock.now()
    due = Session.objects.filter(Q(lease_until=None) | Q(lease_until__lte=now), due_at__lte=now)
    return due.order_by("-is_decided", "due_at")


def due_and_unleased(limit: int) -> list[UUID]:
    return list(claimable().values_list("id", flat=True)[:limit])


def _status_at_rest(state: State) -> Status:
    if state.turn or state.calls or (state.taken_over_by and state.unanswered):
        return Status.WAITING
    return Status.FAILED if state.failed_turn else Status.IDLE
