"""Tells open consoles what changed in the queue.

A process sends the first change at once, and merges those that follow into one message per
interval, so a storm costs the browsers no more than a trickle does.
"""

import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from django.db import transaction

from agentconsole.core import live, push
from agentconsole.sdk.jsontext import JsonObject
from interventions.models import Interrupt

Topic = Literal["requests", "team", "controls", "notes", "viewers", "notices"]

_INTERVAL = 0.05
_MOST_NAMED = 100


@dataclass
class _Changes:
    topics: set[Topic] = field(default_factory=set)
    requests: dict[str, JsonObject] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)
    notified: set[int] = field(default_factory=set)

    def take_in(self, later: "_Changes") -> None:
        self.topics |= later.topics
        self.requests |= later.requests
        self.touched |= later.touched
        self.notified |= later.notified

    def message(self) -> JsonObject:
        return {
            "type": "queue.changed",
            "topics": sorted(self.topics),
            "requests": list(self.requests.values())[-_MOST_NAMED:],
            "touched": sorted(self.touched)[:_MOST_NAMED],
            "notified": sorted(self.notified),
        }


class _Merger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting = _Changes()
        self._timer: threading.Timer | None = None

    def add(self, changes: _Changes) -> None:
        with self._lock:
            self._waiting.take_in(changes)
            if self._timer is None or not self._timer.is_alive():  # a fork keeps no thread
                self._send()

    def _send_the_rest(self) -> None:
        with self._lock:
            self._timer = None
            if self._waiting.topics:
                self._send()

    def _send(self) -> None:
        push.publish(live.GROUP, self._waiting.message())
        self._waiting = _Changes()
        self._timer = threading.Timer(_INTERVAL, self._send_the_rest)
        self._timer.daemon = True
        self._timer.start()


_merger = _Merger()


def request_changed(interrupt: Interrupt) -> None:
    assignee, decided_by = interrupt.assignee, interrupt.decided_by
    state = {
        "id": str(interrupt.id),
        "status": str(interrupt.status),
        "revision": interrupt.revision,
        "approvers": list(interrupt.approvers),
        "assignee": assignee.name if assignee else None,
        "decided_by": decided_by.name if decided_by else None,
    }
    _on_commit(_Changes({"requests"}, requests={str(interrupt.id): state}))


def changed(topic: Topic, interrupt_id: object = None) -> None:
    _on_commit(_Changes({topic}, touched={str(interrupt_id)} if interrupt_id else set()))


def notified(person_ids: set[int]) -> None:
    _on_commit(_Changes({"notices"}, notified=person_ids))


def _on_commit(changes: _Changes) -> None:
    transaction.on_commit(partial(_merger.add, changes))
