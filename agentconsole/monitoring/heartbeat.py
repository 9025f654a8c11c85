"""Counts what this process's runner does, and stores the counts with its heartbeat."""

import bisect
import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.db import transaction

from agentconsole.core import clock, workers
from agentconsole.core.db.database import OUTAGES
from agentconsole.core.models import Heartbeat
from sessions import registry
from sessions.log import events
from sessions.log.append import Log
from sessions.runner.slots import Slots
from sessions.runner.tools import stuck_threads

STEP_BUCKETS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300)
_MAX_TIMED = 10_000


class HeartbeatWriter:
    def __init__(self, slots: Callable[[], Slots]) -> None:
        self._slots = slots
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._lock = threading.Lock()
        self._began: dict[UUID, datetime] = {}
        self._steps = [0] * (len(STEP_BUCKETS) + 1)
        self._step_seconds = 0.0
        self._sweeps = self._tasks = 0
        self._stored_at: datetime | None = None
        self._storing = threading.Lock()  # so that no beat brings the row back after `stop`
        self._is_stopped = False

    def time_steps(self, log: Log, new: Sequence[events.Event]) -> None:
        """Time each step from one model reply to the next, unless it waited for a person.

        This is a listener of the log.
        """
        transaction.on_commit(partial(self._time, log.session.id, new))

    def _time(self, session_id: UUID, new: Sequence[events.Event]) -> None:
        with self._lock:
            for event in new:
                match event.payload:
                    case events.TurnStarted() | events.AgentReplied(by=""):
                        if began := self._began.pop(session_id, None):
                            self._count_step((event.at - began).total_seconds())
                        self._began[session_id] = event.at
                    case events.InterruptOpened() | events.SessionHeld() | events.TurnFinished():
                        self._began.pop(session_id, None)
            if len(self._began) > _MAX_TIMED:  # drop turns that another worker continued
                del self._began[next(iter(self._began))]

    def count_task(self) -> None:
        with self._lock:
            self._tasks += 1

    def beat(self) -> None:
        """Store the heartbeat and the counters, at most once per `BEAT`. The sweeper calls this."""
        self._sweeps += 1
        now = clock.now()
        if self._stored_at and now - self._stored_at < workers.BEAT:
            return
        slots, agents = self._slots(), registry.agents()
        with self._lock:
            counters = {
                "sweeps": self._sweeps,
                "tasks": self._tasks,
                "steps": list(self._steps),
                "step_seconds": self._step_seconds,
                "free_slots": slots.free,
                "running": slots.by_agent,
                "is_full": bool(agents) and not any(map(slots.admits, agents)),
                "stuck_threads": stuck_threads.counts(),
            }
        if not self._stored_at:
            Heartbeat.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
        with self._storing:
            if not self._is_stopped:
                Heartbeat(self.name, now, counters).save()
        self._stored_at = now

    def stop(self) -> None:
        with self._storing, suppress(*OUTAGES):
            self._is_stopped = True
            Heartbeat.objects.filter(name=self.name).delete()

    def _count_step(self, seconds: float) -> None:
        self._steps[bisect.bisect_left(STEP_BUCKETS, seconds)] += 1
        self._step_seconds += seconds
