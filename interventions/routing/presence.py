"""Who has the console open, who says that they are available, and who is looking at what."""

from collections.abc import Collection
from datetime import timedelta

from django.db import IntegrityError, transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from interventions import announcements, lookup
from interventions.models import Presence, Viewing
from interventions.models.team import AWAY_AFTER
from interventions.routing import sweep
from sessions.models import visible_sessions

_VIEW_LAPSES = timedelta(seconds=45)


def set_available(available: bool, *, by: Person) -> Presence:
    """Join or leave the queue. This also counts as having the console open, for `AWAY_AFTER`."""
    require(by, Permission.DECIDE)
    with transaction.atomic():
        chain.lock()
        was = is_available(by)
        now = clock.now()
        fields = {"available": available, "online_until": now + AWAY_AFTER, "route_at": now}
        presence, _ = Presence.objects.update_or_create(person=by, defaults=fields)
        if available != was:
            action = "person.available" if available else "person.unavailable"
            chain.record(action, by=by, subject=by.name)
            announcements.changed("team")
    transaction.on_commit(lambda: sweep.sweep(by.id), robust=True)  # sooner than the sweeper would
    return presence


def is_available(person: Person) -> bool:
    return Presence.objects.filter(person=person, available=True).exists()


def heartbeat(person: Person) -> None:
    seen([person.id])


@transaction.atomic
def seen(person_ids: Collection[int]) -> None:
    """Record that these people have the console open. Call it about every 20 seconds."""
    now = clock.now()
    rows = Presence.objects.filter(person_id__in=person_ids)
    online = rows.filter(online_until__gt=now)
    if online.count() == len(set(person_ids)):
        # A row that routing has locked is renewed next time, well before it lapses.
        free = online.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True)
        rows.filter(pk__in=list(free)).update(online_until=now + AWAY_AFTER)
        return
    chain.lock()
    Presence.objects.bulk_create(
        [Presence(person_id=each, online_until=now) for each in person_ids], ignore_conflicts=True
    )
    rows.filter(online_until__lte=now).update(route_at=now)
    rows.update(online_until=now + AWAY_AFTER)
    announcements.changed("team")


def view(interrupt_id: lookup.InterruptId, *, by: Person) -> None:
    """Record that this person has the request open. Call it about every 20 seconds."""
    require(by, Permission.READ)
    interrupt, now = lookup.get_interrupt(interrupt_id, by), clock.now()
    own = Viewing.objects.filter(interrupt=interrupt, person=by)
    if own.filter(until__gt=now).update(until=now + _VIEW_LAPSES):
        return
    try:
        own.update_or_create(interrupt=interrupt, person=by, defaults={"until": now + _VIEW_LAPSES})
    except IntegrityError:
        return  # the request was erased meanwhile
    announcements.changed("viewers", interrupt.id)


def stop_viewing(interrupt_id: lookup.InterruptId, *, by: Person) -> None:
    require(by, Permission.READ)
    interrupt = lookup.get_interrupt(interrupt_id, by)
    if Viewing.objects.filter(interrupt=interrupt, person=by).delete()[0]:
        announcements.changed("viewers", interrupt.id)


def viewers(interrupt_id: lookup.InterruptId, *, by: Person) -> list[Person]:
    """Return the other people who have this request open."""
    require(by, Permission.READ)
    visible = Viewing.objects.filter(visible_sessions(by.visibility, "interrupt__session__"))
    looking = visible.filter(interrupt_id=interrupt_id, until__gt=clock.now())
    others = looking.exclude(person=by).select_related("person__user").order_by("id")
    return [each.person for each in others]
