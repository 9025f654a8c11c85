"""A thread pool whose threads end when idle and do not block exit, unlike the standard one."""

import os
import threading
from collections import deque
from collections.abc import Callable
from weakref import WeakSet

Job = Callable[[], object]

_pools: WeakSet["Threads"] = WeakSet()


class Threads:
    """A pool of daemon threads.

    Jobs must not raise. The thread that worked last is used first, so that the others can end.
    """

    def __init__(
        self, name: str, *, idle_seconds: float, most: int | None = None, at_end: Job = lambda: None
    ) -> None:
        self._name, self._idle_seconds, self._most, self._at_end = name, idle_seconds, most, at_end
        self._empty()
        _pools.add(self)

    def submit(self, job: Job, *, is_urgent: bool = False) -> None:
        """Queue a job. Urgent jobs start before the others, in their own order."""
        with self._lock:
            if self._idle:
                self._idle.pop().release()
            elif self._most is None or len(self._serving) < self._most:
                thread = threading.Thread(target=self._serve, name=self._name, daemon=True)
                thread.start()
                self._serving.add(thread)
            (self._urgent if is_urgent else self._jobs).append(job)

    def close(self) -> None:
        """Wait for the current jobs.

        A job that is submitted later gets a thread that ends with it.
        """
        with self._lock:
            self._idle_seconds, serving = 0, list(self._serving)
            while self._idle:
                self._idle.pop().release()
        for thread in serving:
            thread.join()

    def _empty(self) -> None:
        self._lock = threading.Lock()
        self._jobs: deque[Job] = deque()
        self._urgent: deque[Job] = deque()
        self._serving: set[threading.Thread] = set()
        self._idle: list[threading.Lock] = []  # each thread sleeps on a lock of its own

    def _serve(self) -> None:
        while job := self._next_job():
            job()
            del job  # otherwise an idle thread would keep its result
        self._at_end()

    def _next_job(self) -> Job | None:
        while True:
            with self._lock:
                if jobs := self._urgent or self._jobs:
                    return jobs.popleft()
                wakeup = threading.Lock()
                wakeup.acquire()
                self._idle.append(wakeup)
            if not wakeup.acquire(timeout=self._idle_seconds):
                with self._lock:
                    if wakeup in self._idle:
                        self._idle.remove(wakeup)
                        self._serving.remove(threading.current_thread())
                        return None


def _forget_threads() -> None:
    for pool in _pools:
        pool._empty()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
