"""Event loops and threads for user code, separate from those that drive turns."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

from agentconsole.runtime import branches
from agentconsole.runtime.threads import Threads

T = TypeVar("T")


class BackgroundLoop:
    """An event loop in a thread of its own, started on first use and again after a fork."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._started: tuple[int, asyncio.AbstractEventLoop] | None = None

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._started is None or self._started[0] != os.getpid():
                loop = asyncio.new_event_loop()
                loop.set_task_factory(branches.create_task)  # type: ignore[arg-type]
                threading.Thread(target=loop.run_forever, name=self._name, daemon=True).start()
                self._started = os.getpid(), loop
            return self._started[1]

    def submit(self, awaitable: Awaitable[T]) -> Future[T]:
        """Run an awaitable on the loop. Cancelling the returned future cancels the work."""

        async def run() -> T:
            try:
                return await awaitable
            except (SystemExit, KeyboardInterrupt) as error:  # these would stop the loop itself
                raise RuntimeError(f"the code raised {error!r}") from error

        return asyncio.run_coroutine_threadsafe(run(), self.loop)


# One loop for all async tools, so that a module-level client works in every call.
tool_loop = BackgroundLoop("agentconsole-tools")
_tool_threads = Threads("agentconsole-tool", idle_seconds=10)


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Run a function on a daemon thread, so that a hung tool blocks no other tool and no exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(function))
        except BaseException as error:
            future.set_exception(error)

    _tool_threads.submit(run)
    return future


def resolved(value: Any) -> Any:
    """Return the value, and first wait for it if it is awaitable. This blocks."""
    return tool_loop.submit(value).result() if inspect.isawaitable(value) else value
