"""One task per process, which keeps the pictures current and wakes the sockets.

People who may see the same things share one picture, and nothing is shared between pictures.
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
    """One socket. It holds no backlog: however long it sleeps, it wakes to the latest picture."""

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
        """Nothing goes to a page that has stopped reading: the server would buffer without end."""
        if self._frames_sent - self._frames_read >= MAX_UNREAD:
            return None
        news = self._news()
        if not news and time.monotonic() - self._sent_at < _HEARTBEAT:
            return None
        self._sent_at, self._frames_sent = time.monotonic(), self._frames_sent + 1
        return "{" + ",".join(f'"{name}":{part}' for name, part in news.items()) + "}"

    def _news(self) -> dict[str, str]:
        """The parts that differ from those last sent, each as JSON."""
        parts = self.snapshot.parts_for(self.subscription)
        news = {name: part for name, part in parts.items() if self._sent.get(name) != part}
        self._sent = parts
        view = self.subscription.view
        listing = self.snapshot.listings.current.get(view) if view else None
        if listing and listing.serial != self._listing_sent:
            news["queue"], self._listing_sent = listing.part(self._listing_sent), listing.serial
        if self.topics:
            news["topics"], self.topics = jsontext.dumps(sorted(self.topics)), set()
        return news


class Hub:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.watchers: set[Watcher] = set()
        self._pictures: WeakValueDictionary[Visibility, QueueSnapshot] = WeakValueDictionary()
        self._hints: subscribe.Hints | None = None
        self.task = self.loop.create_task(self._run())

    def picture_for(self, visibility: Visibility) -> QueueSnapshot:
        """A picture lasts as long as a watcher holds it."""
        return self._pictures.setdefault(visibility, QueueSnapshot())

    def look_now(self) -> None:
        if self._hints:
            self._hints.add({})

    async def _run(self) -> None:
        with subscribe.listen(topics.GROUP) as self._hints:
            heard: list[subscribe.Message] = []
            while self.watchers:
                started = time.monotonic()
                for snapshot in {each.snapshot for each in self.watchers}:
                    await self._refresh(snapshot, heard)
                # This is the only debounce: what happens meanwhile is merged into the next round.
                await asyncio.sleep(_SHORTEST_ROUND - (time.monotonic() - started))
                heard = await self._hints.take(_LONGEST_SILENCE)

    async def _refresh(self, snapshot: QueueSnapshot, heard: list[subscribe.Message]) -> None:
        if not (watchers := [each for each in self.watchers if each.snapshot is snapshot]):
            return
        try:
            topics = await query(snapshot.update, [each.subscription for each in watchers], heard)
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
    hub, watcher = _hub, Watcher(subscription, _hub.picture_for(subscription.person.visibility))
    hub.watchers.add(watcher)
    hub.look_now()
    try:
        yield hub, watcher
    finally:
        hub.watchers.discard(watcher)
