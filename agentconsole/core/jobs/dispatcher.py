"""Claims due jobs and hands them to threads. Each kind has a dispatcher and threads of its own."""

import threading
import time
from collections import Counter
from concurrent.futures import Future
from functools import partial

from django.conf import settings

from agentconsole.core.jobs import queue, wakeups
from agentconsole.core.jobs.attempts import run_attempt
from agentconsole.core.jobs.kinds import JobKind, registered
from agentconsole.core.jobs.periodic import Periodic, log_errors
from agentconsole.core.models import Job
from agentconsole.runtime.loops import BackgroundLoop
from agentconsole.runtime.threads import Threads

_wakeup_loop = BackgroundLoop("agentconsole-job-wakeups")


class JobRunner:
    """Runs the jobs of every registered kind in this process, and looks for them every so often."""

    def __init__(self, poll_seconds: float = 1.0) -> None:
        self._dispatchers = {
            name: _Dispatcher(kind, poll_seconds) for name, kind in registered.items()
        }
        self._listening: Future[None] | None = None

    def start(self) -> None:
        wakeups.local_runners.append(self._wake)
        if settings.CONFIG.redis_url:
            self._listening = _wakeup_loop.submit(wakeups.listen(self._wake))
        for dispatcher in self._dispatchers.values():
            dispatcher.loop.start()

    def stop(self, seconds: float) -> None:
        """Claim no more, and wait up to `seconds` for the attempts that are running."""
        if self._wake in wakeups.local_runners:
            wakeups.local_runners.remove(self._wake)
        if self._listening:
            self._listening.cancel()
        for dispatcher in self._dispatchers.values():
            dispatcher.stop()
        deadline = time.monotonic() + seconds
        for dispatcher in self._dispatchers.values():
            dispatcher.wait_until_idle(deadline - time.monotonic())

    def _wake(self, kind_name: str) -> None:
        if dispatcher := self._dispatchers.get(kind_name):  # a newer release may know more kinds
            dispatcher.loop.wake()


class _Dispatcher:
    def __init__(self, kind: JobKind, poll_seconds: float) -> None:
        self.loop = Periodic(f"jobs-{kind.name}", self._dispatch, poll_seconds)
        self._kind = kind
        self._threads = Threads(f"agentconsole-job-{kind.name}", idle_seconds=10)
        self._changed = threading.Condition()
        self._running: Counter[str] = Counter()  # by lane
        self._last_lane: str | None = None
        self._is_dispatching = self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        self.loop.stop()

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._running or self._is_dispatching), seconds)

    def _dispatch(self) -> None:
        self._is_dispatching = True
        try:
            while self._has_room() and (job := self._claim_next()):
                with self._changed:
                    self._threads.submit(partial(self._run, job))
                    self._running[job.lane] += 1
        finally:
            with self._changed:
                self._is_dispatching = False
                self._changed.notify_all()

    def _has_room(self) -> bool:
        with self._changed:
            return not self._is_stopped and self._running.total() < self._kind.concurrency

    def _claim_next(self) -> Job | None:
        """Go round the lanes, beginning after the one that was served last."""
        last = self._last_lane
        job = self._claim_after(last) or (None if last is None else self._claim_after(None))
        self._last_lane = job.lane if job else None
        return job

    def _claim_after(self, lane: str | None) -> Job | None:
        while (lane := queue.next_lane(self._kind, after=lane)) is not None:
            has_room = self._running[lane] < self._kind.lane_concurrency
            if has_room and (claimed := queue.claim(self._kind, lane)):
                return claimed[0]
        return None

    def _run(self, job: Job) -> None:
        try:
            log_errors(partial(run_attempt, self._kind, job))
        finally:
            with self._changed:
                self._running -= Counter([job.lane])
                self._changed.notify_all()
            self.loop.wake()
