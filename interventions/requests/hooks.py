"""Runs a tool's hooks for a person who is waiting, within a time limit."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

from django.db import connection

from agentconsole.core.problems import Unavailable
from sessions.runner.database import in_thread

T = TypeVar("T")

TIME_LIMIT = 5.0
TIME_LIMIT_ON_DEMAND = 15.0
_MAX_AT_ONCE = 16  # for one tool: a thread that hangs cannot be stopped, so they must not pile up

_running: Counter[str] = Counter()
_lock = threading.Lock()


def run(tool: str, work: Callable[[], T], seconds: float) -> T:
    """Return what `work` gives, or raise `Unavailable`. A result that comes late is dropped."""
    with _lock:
        if _running[tool] >= _MAX_AT_ONCE:
            raise Unavailable("The tool has not answered its earlier lookups yet.")
        future = in_thread(work)
        _running[tool] += 1
    future.add_done_callback(lambda _: _count_out(tool))
    if not connection.in_atomic_block:
        connection.close()  # so that waiting holds no place in the pool
    if not wait([future], seconds).done:
        raise Unavailable(f"The tool did not answer within {seconds:g} seconds.")
    return future.result()


def _count_out(tool: str) -> None:
    with _lock:
        _running[tool] -= 1
