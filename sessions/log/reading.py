"""Reads events."""

from collections.abc import Collection
from uuid import UUID

from django.db import connection

from agentconsole.core.db import sql
from agentconsole.core.fields import unpack_json
from sessions.log import events
from sessions.log.events import Event, Payload
from sessions.models import EventRow

_SELECT = f"SELECT seq, at, type, version, data FROM {sql.table(EventRow)}"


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
    where = "session_id = %s AND seq > %s"
    params: list[object] = [UUID(str(session_id)), after]
    if through is not None:
        where += " AND seq <= %s"
        params.append(through)
    if types is not None:
        where += f" AND type IN ({', '.join(['%s'] * len(types)) or 'NULL'})"
        params += [each.type for each in types]
    where += " ORDER BY seq"
    if limit is not None:
        where += " LIMIT %s"
        params.append(limit)
    zone = connection.timezone  # SQLite gives its times without it
    return [
        Event(seq, at.replace(tzinfo=zone), events.parse(kind, version, unpack_json(data)))
        for seq, at, kind, version, data in sql.fetch(f"{_SELECT} WHERE {where}", *params)
    ]
