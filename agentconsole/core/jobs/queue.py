"""Adds, claims and ends the rows of the job queue.

Every function works in the caller's transaction, if there is one. To avoid deadlocks, lock a
session or a row of your own before you change the job that is about it.
"""

import logging
import uuid
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet

from agentconsole.core import clock
from agentconsole.core.jobs import wakeups
from agentconsole.core.jobs.kinds import JobKind, registered
from agentconsole.core.models import Job

logger = logging.getLogger(__name__)

_REPLACED_FIELDS = ["lane", "args", "session_id", "due_at", "attempts", "claim"]
_SPARE_CANDIDATES = 16  # other processes may claim the first ones


def enqueue(kind: JobKind, *jobs: Job) -> None:
    """Store jobs, as in `enqueue(INDEX, Job(key=str(session.id), session_id=session.id))`.

    A job replaces the one that has its key, so the due time and the count of attempts start
    afresh. If the old one is running, the new one starts after it.
    """
    for job in jobs:
        job.kind = kind.name
    Job.objects.bulk_create(
        {job.key: job for job in jobs}.values(),
        update_conflicts=True,
        unique_fields=["kind", "key"],
        update_fields=_REPLACED_FIELDS,
    )
    if any(job.due_at <= clock.now() for job in jobs):
        wakeups.wake_on_commit(kind.name)


def cancel(kind: JobKind, *keys: str) -> None:
    """Drop the jobs with these keys. An attempt that is running goes on, but is not retried."""
    Job.objects.filter(kind=kind.name, key__in=keys).delete()


def cancel_for_session(session_id: uuid.UUID) -> None:
    Job.objects.filter(session_id=session_id).delete()


def next_lane(kind: JobKind, after: str | None = None) -> str | None:
    """Return the first lane, in the order of their names, that has a job to claim."""
    jobs = _claimable(kind) if after is None else _claimable(kind).filter(lane__gt=after)
    return jobs.order_by("lane").values_list("lane", flat=True).first()


def claim(kind: JobKind, lane: str, limit: int = 1) -> list[Job]:
    """Take the lease on a lane's due jobs, oldest first, and count an attempt at each.

    Of the processes that want one job, only one has an UPDATE that still matches the row.
    """
    claimed: list[Job] = []
    oldest_first = _claimable(kind).filter(lane=lane).order_by("due_at", "id")
    for job_id in oldest_first.values_list("id", flat=True)[: limit + _SPARE_CANDIDATES]:
        lease_until = clock.now() + kind.lease
        free = _claimable(kind).filter(id=job_id)
        if free.update(claim=uuid.uuid4(), lease_until=lease_until, attempts=F("attempts") + 1):
            claimed += Job.objects.filter(id=job_id, lease_until=lease_until)
        if len(claimed) == limit:
            break
    return claimed


def finish(job: Job) -> bool:
    """End a claimed job. Call it in the transaction that stores the job's result.

    Return False if the job was cancelled, replaced or claimed by another process meanwhile. The
    result is then out of date.
    """
    is_ours = bool(_while_ours(job).delete()[0])
    if not is_ours:
        _release(job)
    return is_ours


def retry(job: Job, *, min_wait: float = 0) -> datetime | None:
    """Record that an attempt failed, and return the time of the next one.

    Return None if this attempt sets no next one: it was the last, or the job is no longer ours.
    """
    kind = registered[job.kind]
    if not kind.allows_attempt(job.attempts + 1):
        give_up(job)
        return None
    due_at = clock.now() + timedelta(seconds=max(kind.backoff.after(job.attempts), min_wait))
    if _while_ours(job).update(due_at=due_at, claim=None, lease_until=None):
        return due_at
    _release(job)
    return None


def give_up(job: Job) -> None:
    """Drop a job that has no attempts left, together with what its kind does about that."""
    with transaction.atomic():
        if _while_ours(job).exists():
            registered[job.kind].on_give_up(job)
        if _while_ours(job).delete()[0]:
            logger.warning("Gave up on the %s job %s: it has no attempts left.", job.kind, job.key)
            return
        transaction.set_rollback(True)
    _release(job)


def _claimable(kind: JobKind) -> QuerySet[Job]:
    now = clock.now()
    is_free = Q(lease_until=None) | Q(lease_until__lte=now)
    return Job.objects.filter(is_free, kind=kind.name, due_at__lte=now)


def _while_ours(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(id=job.id, claim=job.claim, claim__isnull=False)


def _release(job: Job) -> None:
    """Let the job that replaced this one start, without waiting for this one's lease to end."""
    Job.objects.filter(id=job.id, lease_until=job.lease_until).update(lease_until=None)
