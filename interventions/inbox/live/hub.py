"""Runs one task per process, which keeps the queue snapshots current and wakes the sockets.

People with the same visibility share one snapshot. Nothing is shared between snapshots.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from agentconsole.accounts.visibility import Visibility
from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.realtime import subscribe, topics
from agentconsole.runtime import jsontext
from interventions.inbox.live.queue_snapshot import QueueSnapshot, Subscription

logger = logging.getLogger(__name__)

MAX_UNREAD = 64

_HEARTBEAT = 15.0
_LONGEST_SILENCE = 1.0
_SHORTEST_ROUND = 0.03


class Watcher:
    """Tracks what one socket has been sent.

    It keeps no backlog. However long it sleeps, its next frame comes from the latest snapshot.
    """

    def __init__(self, subscription: Subscription, snapshot: QueueSnapshot) -> None:
        self.subscription = subscription
        self.topics: set[str] = set()
        self.woken = asyncio.Event()
        self.snapshot = snapshot
        self._sent: dict[str, str] = {}
        self._listing_sent = self._frames_sent = self._frames_read = 0
        self._sent_at = time.monotonic()

    def acknowledge(self, frames: int) -> None:
        self._frames_read = max(self._frames_read, min(frames, self._frames_sent))

    def frame(self) -> str | None:
        """Return the next frame to send, or None if there is nothing to send.

        A page that has stopped reading gets nothing, or the server would buffer without limit.
        """
        if self._frames_sent - self._frames_read >= MAX_UNREAD:
            return None
        changed = self._changed_parts()
        if not changed and time.monotonic() - self._sent_at < _HEARTBEAT:
            return None
        self._sent_at, self._frames_sent = time.monotonic(), self._frames_sent + 1
        return "{" + ",".join(f'"{name}":{part}' for name, part in changed.items()) + "}"

    def _changed_parts(self) -> dict[str, str]:
        """Return the parts that differ from those last sent, each as JSON."""
        parts = self.snapshot.parts_for(self.subscription)
        changed = {name: part for name, part in parts.items() if self._sent.get(name) != part}
        self._sent = parts
        view = self.subscription.view
        listing = self.snapshot.listings.current.get(view) if view else None
        if listing and listing.serial != self._listing_sent:
            changed["queue"], self._listing_sent = listing.part(self._listing_sent), listing.serial
        if self.topics:
            changed["topics"], self.topics = jsontext.dumps(sorted(self.topics)), set()
        return changed


class Hub:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.watchers: set[Watcher] = set()
        self._snapshots: WeakValueDictionary[Visibility, QueueSnapshot] = WeakValueDictionary()
        self._listener: subscribe.Listener | None = None
        self.task = self.loop.create_task(self._run())

    def snapshot_for(self, visibility: Visibility) -> QueueSnapshot:
        """Return the snapshot for this visibility. It lives as long as a watcher refers to it."""
        return self._snapshots.setdefault(visibility, QueueSnapshot())

    def look_now(self) -> None:
        if self._listener:
            self._listener.add({})

    async def _run(self) -> None:
        with subscribe.listen(topics.GROUP) as self._listener:
            messages: list[subscribe.Message] = []
            while self.watchers:
                started = time.monotonic()
                for snapshot in {each.snapshot for each in self.watchers}:
                    await self._refresh(snapshot, messages)
                # This is the only debounce. Changes during the sleep are merged into the next
                # round.
                await asyncio.sleep(_SHORTEST_ROUND - (time.monotonic() - started))
                messages = await self._listener.take(_LONGEST_SILENCE)

    async def _refresh(self, snapshot: QueueSnapshot, messages: list[subscribe.Message]) -> None:
        if not (watchers := [each for each in self.watchers if each.snapshot is snapshot]):
            return
        try:
            topics = await query(
                snapshot.update, [each.subscription for each in watchers], messages
            )
        except OUTAGES as error:
            logger.warning("Open pages cannot be kept current: %r", error)
        except Exception:
            logger.exception("Open pages could not be brought up to date.")
        else:
            for each in watchers:
                each.topics |= topics
                each.woken.set()


_hub: Hub | None = None


@contextmanager
def watching(subscription: Subscription) -> Iterator[tuple[Hub, Watcher]]:
    global _hub
    if _hub is None or _hub.task.done() or _hub.loop is not asyncio.get_running_loop():
        _hub = Hub()
    hub, watcher = _hub, Watcher(subscription, _hub.snapshot_for(subscription.person.visibility))
    hub.watchers.add(watcher)
    hub.look_now()
    try:
        yield hub, watcher
    finally:
        hub.watchers.discard(watcher)
