"""Hosts the runs of one process, keeps their leases, and sweeps for work that nobody has."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from uuid import UUID

from django.conf import settings
from django.db import connections

from agentconsole.core.database import OUTAGES
from agentconsole.core.logs import current_session
from agentconsole.sdk.loops import BackgroundLoop
from sessions import ports, registry
from sessions.models import Session
from sessions.runner import lease
from sessions.runner.database import Database
from sessions.runner.run import Run

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2  # how soon a run hears of a stop that another process took
_SWEEP_SECONDS = 1.0

_runner_loop = BackgroundLoop("agentconsole-runner")


class Worker:
    def __init__(self) -> None:
        registry.agents()
        self._database = Database()
        self._capacity: int = settings.CONFIG.concurrency
        self._slots = asyncio.Semaphore(self._capacity)
        self._runs: dict[UUID, Run] = {}
        self._again: set[UUID] = set()
        self._late: set[asyncio.Future[None]] = set()
        self._renewed_at = 0.0
        self._draining = False
        self._stopped = threading.Event()

    def start(self, *, sweeps: bool = True) -> None:
        """Begin the heartbeat and the sweeper, each in a thread, so neither can delay the other."""
        length = lease.length().total_seconds()
        self._repeat("heartbeat", self._beat, min(_WATCH_SECONDS, length / 4))
        if sweeps:
            self._repeat("sweeper", self._find_work, min(_SWEEP_SECONDS, length))
            self._repeat("timers", self._run_jobs, min(_SWEEP_SECONDS, length))

    def submit(self, session_id: UUID | str) -> Future[None]:
        """Done when the session waits or is idle, or at once if a run here has it already."""
        return _runner_loop.submit(self._drive(UUID(str(session_id))))

    def sweep(self) -> list[Future[None]]:
        """Fire the timers, and take up the sessions whose task was lost."""
        self._run_jobs()
        return self._find_work()

    @property
    def is_idle(self) -> bool:
        return not self._runs and not self._late

    def drain(self, seconds: float) -> bool:
        """Start nothing more, let writes finish and hand the leases back. False on a timeout."""
        is_drained = _runner_loop.submit(self._drain(seconds)).result()
        self._stopped.set()
        if is_drained:
            self._database.close()
        return is_drained

    async def _drive(self, session_id: UUID) -> None:
        current_session.set(str(session_id))
        if run := self._runs.get(session_id):
            self._again.add(session_id)  # it may be past its last look at the log
            run.nudge()
            return
        try:
            while not self._draining:
                run = self._runs[session_id] = Run(session_id, self._database, self._keep)
                async with self._slots:
                    self._again.discard(session_id)
                    await run.drive()
                if session_id not in self._again:
                    break
        finally:
            self._runs.pop(session_id, None)
            self._again.discard(session_id)

    async def _drain(self, seconds: float) -> bool:
        self._draining = True
        for run in self._runs.values():
            run.draining = True
            run.nudge()
        deadline = time.monotonic() + seconds
        while not self.is_idle and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return self.is_idle

    def _keep(self, task: asyncio.Future[None]) -> None:
        self._late.add(task)
        task.add_done_callback(self._late.discard)

    def _find_work(self) -> list[Future[None]]:
        room = self._capacity - len(self._runs)
        if self._draining or room <= 0:
            return []
        return [self.submit(session_id) for session_id in lease.unattended(room)]

    def _run_jobs(self) -> None:
        for job in ports.sweeper_jobs:
            _guarded(job)

    def _beat(self) -> None:
        runs = {key: run for key, run in self._runs.copy().items() if run.fence is not None}
        if not runs:
            return
        rows = Session.objects.filter(id__in=runs).values_list("id", "last_seq", "fence")
        known = {session_id: (seq, fence) for session_id, seq, fence in rows}
        for session_id, run in runs.items():
            if known.get(session_id) != (run.seen, run.fence):
                _runner_loop.loop.call_soon_threadsafe(run.nudge)
        if time.monotonic() - self._renewed_at >= lease.length().total_seconds() / 4:
            lease.renew({session_id: run.fence or 0 for session_id, run in runs.items()})
            self._renewed_at = time.monotonic()

    def _repeat(self, name: str, work: Callable[[], object], seconds: float) -> None:
        def loop() -> None:
            while not self._stopped.is_set():
                _guarded(work)
                for connection in connections.all(initialized_only=True):
                    if connection.vendor != "sqlite":
                        connection.close()  # back to the pool
                self._stopped.wait(seconds)
            connections.close_all()

        threading.Thread(target=loop, name=f"agentconsole-{name}", daemon=True).start()


def _guarded(work: Callable[[], object]) -> None:
    try:
        work()
    except OUTAGES as error:
        logger.warning("The database is away. %s", error)
    except Exception:
        logger.exception("A periodic job failed")
