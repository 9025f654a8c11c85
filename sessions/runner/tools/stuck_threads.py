"""Counts the threads of calls that timed out or were stopped, and whose code has not returned.

Python cannot end a thread. The only way to bound them is to start no more calls of that tool.
"""

import threading
from collections import Counter
from concurrent.futures import Future
from datetime import timedelta

from django.conf import settings

from agentconsole.core import clock
from sessions.ports import Held

_ASK_AGAIN = timedelta(seconds=10)

_lock = threading.Lock()
_stuck: Counter[tuple[str, str]] = Counter()  # by agent and tool


def add(agent: str, tool: str, thread: Future[None]) -> None:
    """Count a thread until it ends."""
    with _lock:
        _stuck[agent, tool] += 1
    thread.add_done_callback(lambda _: _remove(agent, tool))


def counts() -> list[tuple[str, str, int]]:
    with _lock:
        return [(agent, tool, count) for (agent, tool), count in _stuck.items()]


def hold(agent: str, tool: str) -> Held | None:
    """Return a `Held` if this process may start no further call of the tool."""
    if _stuck[agent, tool] < settings.CONFIG.limits.stuck_threads:
        return None
    reason = f"Waiting for earlier calls of {tool or agent}, which timed out and are still running."
    return Held(reason, clock.now() + _ASK_AGAIN)


def _remove(agent: str, tool: str) -> None:
    with _lock:
        _stuck[agent, tool] -= 1
        if not _stuck[agent, tool]:
            del _stuck[agent, tool]
