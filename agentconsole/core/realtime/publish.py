"""Publishes messages to websockets. One may be lost, so every listener can read the database."""

import asyncio
import logging
import threading
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction

from agentconsole.runtime.loops import BackgroundLoop

logger = logging.getLogger(__name__)

_MAX_WAITING = 10_000
_SEND_SECONDS = 2

# A function is called just before its message is sent, which keeps that work off the publishing
# thread.
Message = dict[str, Any] | Callable[[], dict[str, Any]]


class _Publisher:
    """Sends in order from one loop, and so over one lasting Redis connection.

    It never waits for more messages. Those that arrive during a send go together in the next.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._waiting: list[tuple[str, Message]] = []
        self._lock = threading.Lock()
        self._has_news = asyncio.Event()
        self._sender = asyncio.run_coroutine_threadsafe(self._send_all(), loop)

    def add(self, group: str, message: Message) -> None:
        with self._lock:
            if not self._waiting:
                self.loop.call_soon_threadsafe(self._has_news.set)
            if len(self._waiting) < _MAX_WAITING:
                self._waiting.append((group, message))

    async def _send_all(self) -> None:
        layer = get_channel_layer()
        assert layer is not None
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            try:
                for group, run in groupby(self._take(), itemgetter(0)):
                    messages = [each() if callable(each) else each for _, each in run]
                    batch = {"type": "pushes", "group": group, "messages": messages}
                    async with asyncio.timeout(_SEND_SECONDS):
                        await layer.group_send(group, batch)
            except Exception as error:
                logger.warning("Pushes were dropped; pages will read the log instead: %r", error)
                self._take()

    def _take(self) -> list[tuple[str, Message]]:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        return waiting


_publisher: _Publisher | None = None
_own_loop = BackgroundLoop("agentconsole-push")


def listen_here() -> None:
    """Publish from this loop if the layer is in memory, since that works on one loop only.

    Call it on the server's loop before subscribing.
    """
    global _publisher
    loop = asyncio.get_running_loop()
    if _is_embedded() and (_publisher is None or _publisher.loop is not loop):
        _publisher = _Publisher(loop)


def publish(group: str, message: Message) -> None:
    """Send a message to a group. This is safe on any thread, and never blocks or raises."""
    global _publisher
    if not _is_embedded() and (_publisher is None or _publisher.loop is not _own_loop.loop):
        _publisher = _Publisher(_own_loop.loop)
    if _publisher and not _publisher.loop.is_closed():
        _publisher.add(group, message)


def publish_on_commit(group: str, message: Message) -> None:
    transaction.on_commit(lambda: publish(group, message))


def _is_embedded() -> bool:
    return isinstance(get_channel_layer(), InMemoryChannelLayer)
