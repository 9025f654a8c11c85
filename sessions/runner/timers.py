"""Calls functions later. Nearly all are timeouts that get called off, which wakes no thread."""

import heapq
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

logger = logging.getLogger(__name__)

_GLANCE_SECONDS = 1.0


@dataclass(order=True, slots=True)
class _Timer:
    due: float
    then: Callable[[], object] | None = field(compare=False)

    def cancel(self) -> None:
        self.then = None


_soonest_first: list[_Timer] = []
_changed = threading.Condition()
_watcher: threading.Thread | None = None


def start() -> None:
    global _watcher
    with _changed:
        if _watcher is None or not _watcher.is_alive():  # a fork keeps no thread
            _watcher = threading.Thread(target=_watch, name="agentconsole-timers", daemon=True)
            _watcher.start()


def later(seconds: float | None, then: Callable[[], object]) -> Callable[[], None]:
    """Return the way to call it off. `then` must not block. No `seconds` means never."""
    if seconds is None:
        return lambda: None
    timer = _Timer(time.monotonic() + seconds, then)
    with _changed:
        heapq.heappush(_soonest_first, timer)
        if seconds < _GLANCE_SECONDS:
            _changed.notify()
    return timer.cancel


def _watch() -> None:
    while True:
        try:
            if then := _next().then:
                then()
        except Exception:
            logger.exception("A timer failed")


def _next() -> _Timer:
    """Wait for one that is due, or called off."""
    with _changed:
        while True:
            left = _GLANCE_SECONDS
            if _soonest_first:
                left = min(_soonest_first[0].due - time.monotonic(), left)
                if left <= 0 or _soonest_first[0].then is None:
                    return heapq.heappop(_soonest_first)
            _changed.wait(left)
