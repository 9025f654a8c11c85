"""Reads events."""

from collections.abc import Collection
from uuid import UUID

from sessions.log import events
from sessions.log.events import Event, Payload
from sessions.models import EventRow


def read_events(
    session_id: UUID | str,
    *,
    after: int = 0,
    through: int | None = None,
    limit: int | None = None,
    types: Collection[type[Payload]] | None = None,
) -> list[Event]:
    """Return a session's events, the oldest first.

    Secret arguments are not masked, so show an event only through `frames.public`.
    """
    rows = EventRow.objects.filter(session_id=session_id, seq__gt=after).order_by("seq")
    if through is not None:
        rows = rows.filter(seq__lte=through)
    if types is not None:
        rows = rows.filter(type__in=[each.type for each in types])
    found = rows.values_list("seq", "at", "type", "version", "data")[:limit]
    return [
        Event(seq, at, events.parse(kind, version, data)) for seq, at, kind, version, data in found
    ]
