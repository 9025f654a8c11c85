"""Hosts the runs of one process, keeps their leases, and sweeps for work that nobody has."""

import logging
import threading
import time
from concurrent.futures import Future
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.conf import settings

from agentconsole.core import clock, jobs
from sessions import ports, registry
from sessions.models import Session
from sessions.runner import lease
from sessions.runner.database import Database
from sessions.runner.run import Run

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2  # how soon a run notices a stop that another process stored
_SWEEP_SECONDS = 1.0
_JOB_DRAIN_SECONDS = 2.0  # a job that takes longer is run again when its lease ends
_LEAVE_TO_OTHERS = timedelta(seconds=5)


class Worker:
    def __init__(self) -> None:
        registry.agents()
        self._database = Database()
        self._capacity: int = settings.CONFIG.concurrency
        self._changed = threading.Condition()
        self._runs: dict[UUID, Run] = {}
        self._queued: dict[UUID, Future[None]] = {}  # oldest first
        self._again: set[UUID] = set()
        self._late: set[Future[None]] = set()
        self._left_at: dict[UUID, datetime] = {}  # sessions whose code this worker lacks
        self._renewed_at = 0.0
        self._draining = False
        self._periodic: list[jobs.Periodic] = []
        self._jobs = jobs.JobRunner(_SWEEP_SECONDS)

    def start(self, *, sweeps: bool = True) -> None:
        """Start the heartbeat, the sweeps and the job queue, each on threads of its own."""
        length = lease.length().total_seconds()
        self._periodic = [
            jobs.Periodic("heartbeat", self._heartbeat, min(_WATCH_SECONDS, length / 4))
        ]
        if sweeps:
            seconds = min(_SWEEP_SECONDS, length)
            every_sweep = [self._find_work, *ports.sweeper_jobs]
            for number, sweep in enumerate(every_sweep):
                # They start spread out, so that they do not all need a connection at once.
                delay = seconds * number / len(every_sweep)
                name = f"sweep-{sweep.__module__}"
                self._periodic.append(jobs.Periodic(name, sweep, seconds, delay=delay))
            self._jobs.start()
        for periodic in self._periodic:
            periodic.start()

    def submit(self, session_id: UUID | str) -> Future[None]:
        """Queue a session to run, and return a future.

        The future is done when the session waits or is idle, or at once if this worker already has
        it.
        """
        session_id = UUID(str(session_id))
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        with self._changed:
            if run := self._runs.get(session_id):
                self._again.add(session_id)  # the run may have read the log for the last time
                run.nudge()
            if run or self._draining or session_id in self._queued:
                done.set_result(None)
            else:
                self._queued[session_id] = done
                self._begin_runs()
        return done

    def sweep(self) -> list[Future[None]]:
        """Run every sweep and due job once on this thread, for tests that move the clock."""
        for sweep in ports.sweeper_jobs:
            jobs.log_errors(sweep)
        jobs.run_due()
        return self._find_work()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._runs or self._queued or self._late)

    def drain(self, seconds: float) -> bool:
        """Stop starting work, let writes finish and release the leases.

        Return False on a timeout.
        """
        with self._changed:
            self._draining = True
            while self._queued:
                self._queued.popitem()[1].set_result(None)
            for run in self._runs.values():
                run.draining = True
                run.nudge()
            is_drained = self._changed.wait_for(lambda: self.is_idle, seconds)
        for periodic in self._periodic:
            periodic.stop()
        self._jobs.stop(min(seconds, _JOB_DRAIN_SECONDS))
        if is_drained:
            self._database.close()
        return is_drained

    def _begin_runs(self) -> None:
        while self._queued and len(self._runs) < self._capacity:
            session_id = next(iter(self._queued))
            run = self._runs[session_id] = Run(session_id, self._database, self._keep)
            run.over.add_done_callback(partial(self._end, session_id, self._queued.pop(session_id)))
            run.begin()

    def _end(self, session_id: UUID, done: Future[None], _: object) -> None:
        with self._changed:
            last = self._runs.pop(session_id).commits.last
            if last and last.tick.held and last.tick.held.needs_code:
                self._left_at[session_id] = clock.now()
            if session_id in self._again and not self._draining:
                self._queued[session_id] = done
            else:
                done.set_result(None)
            self._again.discard(session_id)
            self._begin_runs()
            self._changed.notify_all()

    def _keep(self, late: Future[None]) -> None:
        with self._changed:
            self._late.add(late)
        late.add_done_callback(self._forget)

    def _forget(self, late: Future[None]) -> None:
        if error := late.exception():
            logger.error("A write's late result could not be recorded", exc_info=error)
        with self._changed:
            self._late.remove(late)
            self._changed.notify_all()

    def _find_work(self) -> list[Future[None]]:
        room = self._capacity - len(self._runs) - len(self._queued)
        if self._draining or room <= 0:
            return []
        with self._changed:
            since = clock.now() - _LEAVE_TO_OTHERS
            left = self._left_at = {key: at for key, at in self._left_at.items() if at > since}
        due = lease.due_and_unleased(room + len(left))
        return [self.submit(session_id) for session_id in due if session_id not in left]

    def _heartbeat(self) -> None:
        leased = {run: last for run in self._runs.copy().values() if (last := run.commits.last)}
        if not leased:
            return
        fences = {run.session_id: commit.fence for run, commit in leased.items()}
        rows = Session.objects.filter(id__in=fences).values_list("id", "last_seq", "fence")
        stored = {session_id: (seq, fence) for session_id, seq, fence in rows}
        for run, commit in leased.items():
            is_quiet = run.commits.last is commit  # a newer tick has read the log itself
            if is_quiet and stored.get(run.session_id) != (commit.tick.state.seq, commit.fence):
                run.nudge()
        if time.monotonic() - self._renewed_at >= lease.length().total_seconds() / 4:
            lease.renew(fences)
            self._renewed_at = time.monotonic()
