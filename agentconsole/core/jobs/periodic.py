"""Repeats work in a thread of its own, so that slow work delays nothing but itself."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import wraps

from django.db import connections

from agentconsole.core import clock
from agentconsole.core.db.database import OUTAGES

logger = logging.getLogger(__name__)


class Periodic:
    """Calls `work` after `delay`, and again `seconds` after each call ends or when it is woken.

    With None for both, it calls `work` only when it is woken.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[], object],
        seconds: float | None,
        *,
        delay: float | None = 0,
    ) -> None:
        self._work, self._seconds, self._delay = work, seconds, delay
        self._woken = threading.Event()
        self._is_stopped = False
        self._thread = threading.Thread(target=self._loop, name=f"agentconsole-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Start no further call. One that is running is not waited for."""
        self._is_stopped = True
        self._woken.set()

    def _loop(self) -> None:
        self._woken.wait(self._delay)
        self._woken.clear()
        while not self._is_stopped:
            log_errors(self._work)
            for connection in connections.all(initialized_only=True):
                if connection.vendor != "sqlite":
                    connection.close()  # back to the pool
            self._woken.wait(self._seconds)
            self._woken.clear()
        connections.close_all()


def log_errors(work: Callable[[], object]) -> None:
    """Call background work, and log what it raises."""
    try:
        work()
    except OUTAGES as error:
        logger.warning("The database is away. %s", error)
    except Exception:
        logger.exception("Background work failed")


def at_most_every(interval: timedelta, work: Callable[[], bool]) -> Callable[[], None]:
    """Make a sweep that calls `work` until it returns False, and then waits for `interval`."""
    finished_at: datetime | None = None

    @wraps(work)
    def sweep() -> None:
        nonlocal finished_at
        now = clock.now()
        is_resting = finished_at and abs(now - finished_at) < interval  # the clock can go back
        if not is_resting and not work():
            finished_at = now

    return sweep


def in_batches(batch: Callable[[], bool], seconds: float = 1) -> None:
    """Call `batch` until it returns False or the time is up. The next sweep then continues.

    Sweeps rest for a second in between, so a long backlog leaves the database to others too.
    """
    until = time.monotonic() + seconds
    while batch() and time.monotonic() < until:
        pass
