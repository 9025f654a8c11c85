"""Publishes hints to websockets. One may be lost: every listener can read the database."""

import asyncio
import logging
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction

from agentconsole.sdk.loops import BackgroundLoop

logger = logging.getLogger(__name__)

_MOST_WAITING = 10_000
_SEND_SECONDS = 2


class _Publisher:
    """Sends in order from one loop, and so over one lasting Redis connection."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._waiting: asyncio.Queue[tuple[str, dict[str, Any]]] = asyncio.Queue(_MOST_WAITING)
        self._sender = asyncio.run_coroutine_threadsafe(self._send_all(), loop)

    def add(self, group: str, message: dict[str, Any]) -> None:
        if not self._waiting.full():
            self._waiting.put_nowait((group, message))

    async def _send_all(self) -> None:
        layer = get_channel_layer()
        assert layer is not None
        while True:
            group, message = await self._waiting.get()
            try:
                async with asyncio.timeout(_SEND_SECONDS):
                    await layer.group_send(group, {**message, "group": group})
            except Exception as error:
                logger.warning("Pushes were dropped; pages will read the log instead: %s", error)
                while not self._waiting.empty():
                    self._waiting.get_nowait()


_publisher: _Publisher | None = None
_own_loop = BackgroundLoop("agentconsole-push")


def listen_here() -> None:
    """Call on the server's loop before subscribing: the in-memory layer works only on it."""
    global _publisher
    loop = asyncio.get_running_loop()
    if _is_embedded() and (_publisher is None or _publisher.loop is not loop):
        _publisher = _Publisher(loop)


def publish(group: str, message: dict[str, Any]) -> None:
    """Never blocks or raises, on any thread."""
    global _publisher
    if not _is_embedded() and (_publisher is None or _publisher.loop is not _own_loop.loop):
        _publisher = _Publisher(_own_loop.loop)
    if _publisher and not _publisher.loop.is_closed():
        _publisher.loop.call_soon_threadsafe(_publisher.add, group, message)


def publish_on_commit(group: str, message: dict[str, Any]) -> None:
    transaction.on_commit(lambda: publish(group, message))


def _is_embedded() -> bool:
    return isinstance(get_channel_layer(), InMemoryChannelLayer)
