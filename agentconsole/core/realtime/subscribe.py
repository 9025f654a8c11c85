"""Receives what `publish` sends, over one channel for the whole process.

Listening never waits for Redis and never fails with it. A listener then gets no messages, and reads
the database. Each message is decoded once and shared, so listeners must not change it.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from channels.layers import get_channel_layer

from agentconsole.core.realtime import publish

logger = logging.getLogger(__name__)

Message = dict[str, Any]

_MAX_UNREAD = 1000
_RENEW_SECONDS = 3600  # the in-memory layer forgets a group's members after a day


class Listener:
    """One listener's unread messages."""

    def __init__(self) -> None:
        self._unread: deque[Message] = deque()
        self._arrived = asyncio.Event()
        self._missed = False

    async def take(self, seconds: float) -> list[Message]:
        """Wait up to `seconds` for messages, and return all that are unread.

        An empty list means that some may have been missed, so the caller must read the database.
        """
        if not self._arrived.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._arrived.wait()
        if self._missed:
            self._missed = False
            if not self._unread:
                self._arrived.clear()
            return []
        self._arrived.clear()
        taken = list(self._unread)
        self._unread.clear()
        return taken

    def add(self, message: Message) -> None:
        if len(self._unread) >= _MAX_UNREAD:
            self._unread.clear()
            self._missed = True
        self._unread.append(message)
        self._arrived.set()

    def note_missed(self) -> None:
        self._missed = True
        self._arrived.set()


class _Hub:
    def __init__(self) -> None:
        layer = get_channel_layer()
        assert layer is not None
        self.loop = asyncio.get_running_loop()
        self._layer = layer
        self._listeners: dict[str, set[Listener]] = {}
        self._changed: set[str] = set()
        self._change = asyncio.Event()
        self._task = self.loop.create_task(self._run())

    def join(self, group: str, listener: Listener) -> None:
        if group not in self._listeners:
            self._note_change(group)
        self._listeners.setdefault(group, set()).add(listener)

    def leave(self, group: str, listener: Listener) -> None:
        self._listeners[group].discard(listener)
        if not self._listeners[group]:
            del self._listeners[group]
            self._note_change(group)

    def _note_change(self, group: str) -> None:
        self._changed.add(group)
        self._change.set()

    async def _run(self) -> None:
        while True:
            try:
                channel = await self._layer.new_channel()
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._hand_out(channel))
                    tasks.create_task(self._follow_listeners(channel))
            except Exception as error:
                cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
                logger.warning("No pushes; pages will read the database instead: %s", cause)
                self._changed.update(self._listeners)
                await asyncio.sleep(1)

    async def _hand_out(self, channel: str) -> None:
        while True:
            batch = await self._layer.receive(channel)
            for listener in self._listeners.get(batch["group"], ()):
                for message in batch["messages"]:
                    listener.add(message)

    async def _follow_listeners(self, channel: str) -> None:
        while True:
            while self._changed:
                group = self._changed.pop()
                if group in self._listeners:
                    await self._layer.group_add(group, channel)
                    for listener in self._listeners.get(group, ()):
                        listener.note_missed()
                else:
                    await self._layer.group_discard(group, channel)
            self._change.clear()
            try:
                async with asyncio.timeout(_RENEW_SECONDS):
                    await self._change.wait()
            except TimeoutError:
                self._changed.update(self._listeners)


_hub: _Hub | None = None


@contextmanager
def listen(*groups: str) -> Iterator[Listener]:
    """Listen to these groups.

    Enter this on the server's loop, before first reading what the messages are about.
    """
    global _hub
    publish.listen_here()
    if _hub is None or _hub.loop is not asyncio.get_running_loop():
        _hub = _Hub()
    hub, listener = _hub, Listener()
    for group in set(groups):
        hub.join(group, listener)
    try:
        yield listener
    finally:
        for group in set(groups):
            hub.leave(group, listener)
