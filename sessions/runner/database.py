"""The threads on which a worker uses the database, and how they wait out its outages."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error, connection, connections

from agentconsole.core.db import disk
from agentconsole.core.db.database import OUTAGES
from agentconsole.runtime import loops
from agentconsole.runtime.backoff import Backoff
from agentconsole.runtime.threads import Threads
from sessions.runner import timers

logger = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_THREADS = 8
_MAX_RETRY_SECONDS = 1.0
_BACKOFF = Backoff.doubling(0.05, _MAX_RETRY_SECONDS)


class Database:
    """A few threads that do the database work of all turns.

    Each keeps its connection only while it has work.
    """

    def __init__(self) -> None:
        # SQLite has one writer, and a second thread would only wait for the first.
        half_the_pool = settings.CONFIG.database_connections // 2
        most = 1 if connection.vendor == "sqlite" else min(_MAX_THREADS, half_the_pool)
        self._threads = Threads(
            "agentconsole-db", idle_seconds=1, most=most, at_end=connections.close_all
        )
        timers.start()  # start it now, since it retries the work when no thread can be started

    def persist(self, work: Callable[[], T], *, is_urgent: bool = False) -> Future[T]:
        """Run `work` on a database thread, and retry until the database is back.

        The work must be safe to run twice.
        """
        done: Future[T] = Future()
        done.set_running_or_notify_cancel()
        self._submit(partial(copy_context().run, work), done, attempt=1, is_urgent=is_urgent)
        return done

    def close(self) -> None:
        self._threads.close()

    def _submit(
        self, work: Callable[[], T], done: Future[T], attempt: int, *, is_urgent: bool = False
    ) -> None:
        try:
            self._threads.submit(partial(self._attempt, work, done, attempt), is_urgent=is_urgent)
        except RuntimeError as error:
            logger.warning("No thread could be started; trying again. %s", error)
            self._submit_later(work, done, attempt)

    def _submit_later(self, work: Callable[[], T], done: Future[T], attempt: int) -> None:
        timers.later(_BACKOFF.after(attempt), partial(self._submit, work, done, attempt + 1))

    def _attempt(self, work: Callable[[], T], done: Future[T], attempt: int) -> None:
        keeps_connection = False
        try:
            done.set_result(work())
            keeps_connection = not _is_pool_short()
        except OUTAGES as error:
            disk.note_error(error)
            logger.warning("The database is away; trying again. %s", error)
            self._submit_later(work, done, attempt)
        except BaseException as error:
            done.set_exception(error)
        if not keeps_connection:
            with suppress(Error):
                connections.close_all()


def _is_pool_short() -> bool:
    """Return True if a thread is waiting for a pooled connection.

    It may be the heartbeat, which renews every lease and must not be delayed.
    """
    pool = getattr(connections[DEFAULT_DB_ALIAS], "pool", None)
    return bool(pool and pool.get_stats()["requests_waiting"])


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Run user code on a thread, and close any connection that it opened."""

    def run() -> T:
        try:
            return work()
        finally:
            connections.close_all()

    return loops.in_thread(run)


def retry_on_outage(work: Callable[[], T]) -> T:
    """Run `work` on this thread, and retry until the database is back.

    An outage must not be mistaken for an error in user code.
    """
    while True:
        try:
            return work()
        except OUTAGES:
            connections.close_all()
            time.sleep(_MAX_RETRY_SECONDS)
