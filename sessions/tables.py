"""The SQL of every tick: locking a session, and storing its changes with its new events."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from agentconsole.core.fields import pack
from agentconsole.core.statements import Query, execute
from sessions.events import Event
from sessions.models import EventRow, Session

_FIELDS = {field.attname: field for field in Session._meta.concrete_fields}
_INSERT = f"INSERT INTO {EventRow._meta.db_table} (session_id, seq, at, type, version, data)"

# A long workflow's checkpoint is large, and only a run's first tick needs it.
_locking = Session.objects.defer("checkpoint").select_for_update(no_key=True)
_any = Query(_locking)
_unless_child = Query(_locking.filter(root_id=None))
_roots = Query(Session.objects.only("root_id"))
_checkpoints = Query(Session.objects.only("checkpoint"))


def lock(session_id: UUID) -> Session | None:
    """A sub-agent's root is locked before it. On SQLite the transaction is the lock."""
    session = _unless_child.first(id=session_id)
    if session is None and (child := _roots.first(id=session_id)):
        _any.first(id=child.root_id)
        session = _any.first(id=session_id)
    return session


def checkpoint(session_id: UUID) -> Any:
    return _checkpoints.filter(id=session_id)[0].checkpoint


def save(
    session_id: UUID,
    changes: Mapping[str, Any],
    events: Sequence[Event],
    *,
    only_if: Mapping[str, Any] | None = None,
) -> bool:
    """False, with nothing stored, unless each piece of SQL in `only_if` gives its value."""
    database = connections[DEFAULT_DB_ALIAS]
    key = _FIELDS["id"].get_db_prep_value(session_id, database)
    conditions = {"id": key, **(only_if or {})}
    update = _update(tuple(changes), tuple(conditions))
    values = [_FIELDS[name].get_db_prep_save(value, database) for name, value in changes.items()]
    values += conditions.values()
    if not events:
        return bool(execute(update, values).rowcount)
    rows = ", ".join(["(%s, %s, %s, %s, %s)"] * len(events))
    cells = [cell for event in events for cell in _row(event, database)]
    if database.vendor == "postgresql":
        insert = f"{_INSERT} SELECT saved.id, new.* FROM saved, (VALUES {rows}) AS new"
        both = f"WITH saved AS ({update} RETURNING id) {insert}"
        return bool(execute(both, values + cells).rowcount)
    with transaction.atomic(savepoint=False):
        if is_saved := bool(execute(update, values).rowcount):
            execute(f"{_INSERT} SELECT %s, * FROM (VALUES {rows})", [key, *cells])
    return is_saved


@functools.lru_cache(maxsize=256)
def _update(columns: tuple[str, ...], conditions: tuple[str, ...]) -> str:
    assignments = ", ".join(f"{name} = %s" for name in columns)
    where = " AND ".join(f"({sql}) = %s" for sql in conditions)
    return f"UPDATE {Session._meta.db_table} SET {assignments} WHERE {where}"


def _row(event: Event, database: BaseDatabaseWrapper) -> tuple[Any, ...]:
    payload, at = event.payload, database.ops.adapt_datetimefield_value(event.at)
    data = pack(payload.model_dump(exclude_defaults=True))
    return event.seq, at, payload.type, payload.version, data
