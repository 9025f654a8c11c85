"""Runs one attempt at a claimed job, and records how it ended."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connections

from agentconsole.core.db.database import OUTAGES
from agentconsole.core.jobs import queue
from agentconsole.core.jobs.kinds import JobKind, registered
from agentconsole.core.models import Job

logger = logging.getLogger(__name__)

# The jobs of one kind take turns at the database. However many of them run, they cannot use up
# the connections that deadlines, the heartbeat and other kinds need.
_database_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def run_attempt(kind: JobKind, job: Job) -> None:
    """Run a job, then finish or retry it unless it has done so itself.

    If that cannot be recorded, the lease runs out and the job is claimed again.
    """
    with _database_locks[kind.name]:
        try:
            _run(kind, job)
        finally:
            connections.close_all()


@contextmanager
def without_database(job: Job) -> Iterator[None]:
    """Wrap a job's wait for the network in this, outside any transaction.

    It returns the job's connection to the pool, and lets the next job of its kind go on.
    """
    connections.close_all()
    _database_locks[job.kind].release()
    try:
        yield
    finally:
        _database_locks[job.kind].acquire()


def run_due(*kinds: JobKind) -> None:
    """Run the due jobs of these kinds, or of all, one by one on this thread. Tests use it."""
    for kind in kinds or list(registered.values()):
        while (lane := queue.next_lane(kind)) is not None:
            run_lane(kind, lane)


def run_lane(kind: JobKind, lane: str) -> None:
    """Run the oldest due job of one lane on this thread, if it has one."""
    for job in queue.claim(kind, lane):
        run_attempt(kind, job)


def _run(kind: JobKind, job: Job) -> None:
    if not kind.allows_attempt(job.attempts):  # a process died during the last one
        queue.give_up(job)
        return
    try:
        kind.run(job)
    except OUTAGES as error:
        logger.warning("The %s job %s lost the database. %s", job.kind, job.key, error)
        connections.close_all()
        queue.retry(job)
    except Exception:
        logger.exception("Attempt %d at the %s job %s failed", job.attempts, job.kind, job.key)
        queue.retry(job)
    else:
        queue.finish(job)
