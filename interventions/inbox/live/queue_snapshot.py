"""The state of the queue that the browsers of one process should be showing now.

It is read from the database. A push only says when to read, and which part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from uuid import UUID

from django.template.loader import render_to_string

from agentconsole.accounts.models import Person
from agentconsole.core.http import banners
from agentconsole.core.realtime.subscribe import Message
from agentconsole.runtime import jsontext
from interventions.inbox.live import status_bar
from interventions.inbox.live.listings import Listings, View
from interventions.inbox.live.stamps import stamps_of
from interventions.inbox.queries import inbox as queue
from interventions.models import Interrupt
from interventions.routing import presence, router

_REREAD = 2.0
_REREAD_BANNERS = 10.0
_RENEW_PRESENCE = 20.0
_PAGE_TOPICS = {"requests": "queue", "team": "team", "controls": "team", "conversations": "held"}


@dataclass(frozen=True)
class Subscription:
    """What one page shows."""

    person: Person
    view: View | None = None
    request: UUID | None = None


class QueueSnapshot:
    """The queue as the people of one `Visibility` see it, so it can be read as any of them.

    Parts are kept as JSON text, so that a part is encoded once however many sockets get it.
    """

    def __init__(self) -> None:
        self.listings = Listings()
        self._shared: dict[str, str] = {}
        self._own: dict[int, dict[str, str]] = {}
        self._requests: dict[UUID, str] = {}
        self._counts: queue.Counts | None = None
        self._loads: dict[int, int] = {}
        self._available: set[int] = set()
        self._notices: dict[int, str] = {}
        self._conversations: dict[int, status_bar.Conversations] = {}
        self._done_at: dict[str, float] = {}

    def parts_for(self, subscription: Subscription) -> dict[str, str]:
        parts = self._shared | self._own.get(subscription.person.id, {})
        if subscription.request in self._requests:
            parts["request"] = self._requests[subscription.request]
        return parts

    def update(self, subscriptions: Sequence[Subscription], pushes: Sequence[Message]) -> set[str]:
        """Read again what has changed or is due, and return the page topics that are stale."""
        people = {each.person.id: each.person for each in subscriptions}
        viewer = subscriptions[0].person
        pushes = [
            each
            for each in pushes
            if "owner" not in each or viewer.visibility.includes(*each["owner"])
        ]
        named = {topic for push in pushes for topic in push.get("topics", ())}
        topics = {_PAGE_TOPICS[each] for each in named & _PAGE_TOPICS.keys()}
        topics |= {push["topic"] for push in pushes if "topic" in push}
        changed = [each for push in pushes for each in push.get("requests", ())]
        arrived = people.keys() - self._own.keys()
        everything = self._is_time("everything", _REREAD) or bool(arrived)

        if present := people.keys() if self._is_time("presence", _RENEW_PRESENCE) else arrived:
            presence.seen(list(present))
        if self._is_time("banners", _REREAD_BANNERS):
            lines = render_to_string("shell/banners.html", {"banners": banners.current()})
            self._shared["banners"] = jsontext.dumps(lines.strip())
        if everything or "team" in topics:
            self._available = status_bar.available(people.values())
        if everything or "notices" in named:
            found = status_bar.recent_notices(viewer).items()
            self._notices = {person_id: jsontext.dumps(own) for person_id, own in found}
        if everything or "conversations" in named:
            self._conversations = status_bar.conversations(people.values(), viewer)
        if changed:
            assignees = {each["assignee"] for each in changed if each["assignee"]}
            self.listings.note_changes({each["id"] for each in changed}, assignees)
        if (everything or changed) and self._recount(people, viewer):
            topics.add("queue")
        self.listings.update({each.view: each.person for each in subscriptions if each.view})

        touched = {each["id"] for each in changed}.union(
            *(each.get("touched", ()) for each in pushes)
        )
        shown = {each.request for each in subscriptions if each.request}
        self._restamp(shown, touched, everything, viewer)
        self._own = {person_id: self._personal_parts(person_id) for person_id in people}
        return topics

    def _recount(self, people: dict[int, Person], viewer: Person) -> bool:
        """Count the queue again, and return True if the counts changed.

        This also detects a change whose push was lost.
        """
        counts = queue.counts(viewer)
        loads = router.loads(people, among=Interrupt.objects.visible_to(viewer))
        moved = {p.name for pk, p in people.items() if loads.get(pk) != self._loads.get(pk)}
        last = self._counts
        differs = last is not None and (last.all, self._loads) != (counts.all, loads)
        if differs:
            self.listings.note_changes(set(), moved)
        self._counts, self._loads = counts, loads
        self._shared["newest"] = jsontext.dumps(status_bar.newest_unassigned(viewer))
        return differs

    def _restamp(
        self, shown: set[UUID], touched: set[str], everything: bool, viewer: Person
    ) -> None:
        kept = {pk: self._requests[pk] for pk in shown & self._requests.keys()}
        due = [pk for pk in shown if everything or pk not in kept or str(pk) in touched]
        # One that is not found below has been erased, or may no longer be seen.
        kept |= {pk: jsontext.dumps({"id": str(pk), "is_gone": True}) for pk in due}
        for pk, stamp in (stamps_of(due, by=viewer) if due else {}).items():
            state = {"stamp": stamp.digest, "revision": stamp.revision, "is_open": stamp.is_open}
            kept[pk] = jsontext.dumps({"id": str(pk), **state})
        self._requests = kept

    def _personal_parts(self, person_id: int) -> dict[str, str]:
        assert self._counts is not None
        held = self._conversations.get(person_id, status_bar.Conversations())
        counts = status_bar.counts(self._counts, self._loads.get(person_id, 0), held.unread)
        return {
            "counts": jsontext.dumps(counts),
            "conversations": jsontext.dumps(held.stamp),
            "available": "true" if person_id in self._available else "false",
            "notices": self._notices.get(person_id, "[]"),
        }

    def _is_time(self, job: str, every: float) -> bool:
        now = monotonic()
        if is_time := job not in self._done_at or now - self._done_at[job] >= every:
            self._done_at[job] = now
        return is_time
