"""Reads what every page shows of the queue (counts, availability, alerts) for all people."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.urls import reverse

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.display.text import shortened, spelled
from agentconsole.runtime.jsontext import JsonObject, digest
from interventions.inbox.queries import inbox as queue
from interventions.models import HeldConversation, Interrupt, Notice, Presence

_RECENT = timedelta(seconds=30)
_MAX_RECENT = 300
_MAX_EACH = 3
_LONGEST = 160


def counts(shared: queue.Counts, mine: int, unread: int = 0) -> dict[str, str]:
    """Return the count of each tab, as text.

    `waiting` is what this person could pick up now, with their conversations that are `unread`.
    It goes in the browser tab's title.
    """
    tabs = {"mine": mine, "unassigned": shared.unassigned, "all": shared.all}
    tabs["waiting"] = mine + shared.unassigned + unread
    return {tab: shown_count(n) for tab, n in tabs.items()}


def shown_count(count: int) -> str:
    return f"{queue.MAX_COUNTED}+" if count >= queue.MAX_COUNTED else str(count)


def available(people: Collection[Person]) -> set[int]:
    willing = Presence.objects.filter(person__in=people, available=True)
    return set(willing.values_list("person_id", flat=True))


@dataclass(frozen=True)
class Conversations:
    """What one person holds: how many conversations are unread, and a digest of their rows."""

    unread: int = 0
    stamp: str = ""


def conversations(people: Collection[Person], viewer: Person) -> dict[int, Conversations]:
    held = HeldConversation.objects.visible_to(viewer).filter(holder__in=people).order_by("pk")
    rows: dict[int, list[tuple[object, ...]]] = {}
    for row in held.values_list("holder", "unread", "pk", "waiting_since", "request"):
        rows.setdefault(row[0], []).append(row)
    return {
        holder: Conversations(sum(bool(row[1]) for row in own), digest(repr(own)))
        for holder, own in rows.items()
    }


def newest_unassigned(viewer: Person) -> JsonObject | None:
    """Return the newest unassigned request, if it opened recently.

    A storm's requests are left out, since they get one digest.
    """
    recent = Interrupt.objects.visible_to(viewer).open().filter(opened_at__gt=clock.now() - _RECENT)
    found = (
        recent.filter(assignee=None, storm=None).order_by("-opened_at").only("summary", "opened_at")
    )
    newest = found.first()
    if newest is None:
        return None
    url = reverse("request", args=[newest.id])
    return {"at": newest.opened_at.timestamp(), "title": _short(newest.summary), "url": url}


def recent_notices(viewer: Person) -> dict[int, list[JsonObject]]:
    """Return the notices about what the viewer may see, by recipient and oldest first."""
    by_person: dict[int, list[JsonObject]] = {}
    since = clock.now() - _RECENT
    for notice in Notice.objects.visible_to(viewer).order_by("-id")[:_MAX_RECENT]:
        own = by_person.setdefault(notice.person_id, [])
        if notice.at > since and notice.read_at is None and len(own) < _MAX_EACH:
            title = _short(": ".join(filter(None, (notice.title, notice.text))))
            own.insert(0, {"at": notice.at.timestamp(), "title": title, "url": notice.path})
    return by_person


def _short(text: str) -> str:
    return spelled(shortened(text, _LONGEST))
