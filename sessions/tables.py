"""The SQL of every step. The ORM takes longer to build these queries than they take to run."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from agentconsole.core.fields import pack
from agentconsole.core.statements import execute
from sessions.events import Event
from sessions.models import EventRow, Session

_SESSIONS, _EVENTS = Session._meta.db_table, EventRow._meta.db_table
_FIELDS = {f.attname: f for f in Session._meta.concrete_fields}
# A long workflow's checkpoint is large, and only a run's first tick needs it.
_LOADED = [name for name in _FIELDS if name != "checkpoint"]
_SELECT = f"SELECT {', '.join(_LOADED)} FROM {_SESSIONS} WHERE id = %s"
_INSERT = f"INSERT INTO {_EVENTS} (session_id, seq, at, type, version, data)"


def lock(session_id: UUID) -> Session | None:
    """A sub-agent's root is locked before it. On SQLite the transaction is the lock."""
    database = connections[DEFAULT_DB_ALIAS]
    key = _stored("id", session_id, database)
    for_update = "FOR NO KEY UPDATE" if database.features.has_select_for_update else ""
    row = execute(database, f"{_SELECT} AND root_id IS NULL {for_update}", [key]).fetchone()
    if row is None:
        root = f"SELECT root_id FROM {_SESSIONS} WHERE id = %s"
        execute(database, f"SELECT 1 FROM {_SESSIONS} WHERE id = ({root}) {for_update}", [key])
        row = execute(database, f"{_SELECT} {for_update}", [key]).fetchone()
    if row is None:
        return None
    values = list(row)
    for position, convert, column in _converters(database.vendor):
        values[position] = convert(values[position], column, database)
    return Session.from_db(DEFAULT_DB_ALIAS, _LOADED, values)


def save(
    session_id: UUID,
    changes: Mapping[str, Any],
    events: Sequence[Event],
    *,
    only_if: Mapping[str, Any] | None = None,
) -> bool:
    """False, with nothing stored, unless each piece of SQL in `only_if` gives its value."""
    database = connections[DEFAULT_DB_ALIAS]
    key = _stored("id", session_id, database)
    conditions = {"id": key, **(only_if or {})}
    columns = ", ".join(f"{name} = %s" for name in changes)
    where = " AND ".join(f"({sql}) = %s" for sql in conditions)
    update = f"UPDATE {_SESSIONS} SET {columns} WHERE {where}"
    values = [_stored(name, value, database) for name, value in changes.items()]
    values += conditions.values()
    if not events:
        return bool(execute(database, update, values).rowcount)
    rows = ", ".join(["(%s, %s, %s, %s, %s)"] * len(events))
    cells = [cell for event in events for cell in _row(event, database)]
    if database.vendor == "postgresql":
        insert = f"{_INSERT} SELECT saved.id, new.* FROM saved, (VALUES {rows}) AS new"
        both = f"WITH saved AS ({update} RETURNING id) {insert}"
        return bool(execute(database, both, values + cells).rowcount)
    if is_saved := bool(execute(database, update, values).rowcount):
        execute(database, f"{_INSERT} SELECT %s, * FROM (VALUES {rows})", [key, *cells])
    return is_saved


def checkpoint(session_id: UUID) -> Any:
    database = connections[DEFAULT_DB_ALIAS]
    query = f"SELECT checkpoint FROM {_SESSIONS} WHERE id = %s"
    (text,) = execute(database, query, [_stored("id", session_id, database)]).fetchone()
    return text and json.loads(text)


def _row(event: Event, database: BaseDatabaseWrapper) -> tuple[Any, ...]:
    payload, at = event.payload, database.ops.adapt_datetimefield_value(event.at)
    data = pack(payload.model_dump(exclude_defaults=True))
    return event.seq, at, payload.type, payload.version, data


def _stored(name: str, value: Any, database: BaseDatabaseWrapper) -> Any:
    return _FIELDS[name].get_db_prep_save(value, database)


@functools.cache
def _converters(vendor: str) -> list[tuple[int, Callable[..., Any], Any]]:
    """What the ORM would apply to each column that it reads."""
    database = connections[DEFAULT_DB_ALIAS]
    columns = [_FIELDS[name].get_col(_SESSIONS) for name in _LOADED]
    return [
        (position, convert, column)
        for position, column in enumerate(columns)
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
    ]
