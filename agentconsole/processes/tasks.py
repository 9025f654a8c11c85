"""Sends Celery tasks from a thread of its own, so that a dead Redis never holds up a request."""

import atexit
import functools
import logging
import queue
import threading
from contextlib import suppress
from uuid import UUID

from django.conf import settings

from agentconsole.celery import ADVANCE, app
from sessions.log import wake

logger = logging.getLogger(__name__)

_MAX_WAITING = 10_000


class _Sender:
    def __init__(self) -> None:
        self._waiting: queue.Queue[UUID | None] = queue.Queue(_MAX_WAITING)
        self._thread = threading.Thread(target=self._run, name="agentconsole-tasks", daemon=True)
        self._thread.start()
        atexit.register(self._finish)

    def add(self, session_id: UUID | None) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(session_id)

    def _finish(self) -> None:
        self.add(None)
        self._thread.join(1)

    def _run(self) -> None:
        is_failing = False
        while session_id := self._waiting.get():
            try:
                app.send_task(ADVANCE, (str(session_id),), ignore_result=True)
                is_failing = False
            except Exception as error:
                if not is_failing:
                    logger.warning("Redis takes no tasks; the sweeper stands in: %r", error)
                is_failing = True
                self._drop_waiting()

    def _drop_waiting(self) -> None:
        """Drop the queued tasks.

        Each would wait for its own timeout, and the sweeper finds their sessions sooner.
        """
        with suppress(queue.Empty):
            while self._waiting.get_nowait():
                pass
            self.add(None)


@functools.cache
def send_wakes_to_celery() -> None:
    """Wake sessions through Celery.

    Without Redis this does nothing, and the sweeper inside `serve` finds the work.
    """
    if settings.CONFIG.redis_url:
        wake.send_with(_Sender().add)
