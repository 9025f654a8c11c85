"""Calls functions after a delay, on an event loop of their own."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context

from agentconsole.runtime.loops import BackgroundLoop

_timers = BackgroundLoop("agentconsole-timers")


def start() -> None:
    """Start the loop's thread now. Otherwise the first timer starts it."""
    _ = _timers.loop


def later(seconds: float | None, then: Callable[[], object]) -> Callable[[], None]:
    """Call `then`, which must not block, after `seconds`, or never if that is None.

    Return a function that cancels the timer, from any thread.
    """
    if seconds is None:
        return lambda: None
    loop = _timers.loop
    timer: Future[None] = Future()  # unlike the loop's own handle, any thread may cancel it

    def schedule() -> None:
        handle = loop.call_later(seconds, lambda: timer.cancelled() or then())
        timer.add_done_callback(lambda _: loop.call_soon_threadsafe(handle.cancel))

    def cancel() -> None:
        timer.cancel()

    loop.call_soon_threadsafe(schedule, context=Context())
    return cancel
