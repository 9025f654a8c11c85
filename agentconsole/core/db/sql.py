"""Runs plain SQL, for the statements that every tick and decision repeat.

The ORM takes several times as long to build such a statement as the database takes to run it. Use
the ORM everywhere else. Values still pass through their fields here, but no signal is sent.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from agentconsole.core.fields import storable

M = TypeVar("M", bound=models.Model)

_ROWS_PER_INSERT = 100  # databases limit the values in one statement
_FIELD_FOR_TYPE: dict[type, Any] = {UUID: models.UUIDField(), datetime: models.DateTimeField()}


def select(model: type[M], where: str, *params: object, defer: str = "") -> list[M]:
    """Return the rows that match, as in `select(Grant, "session_id = %s ORDER BY id", id)`.

    `where` must be a constant. Every value goes in `params`.
    """
    query = f"SELECT {_columns(model, defer)} FROM {table(model)} WHERE {where}"
    values = [_param(each) for each in params]
    return list(models.QuerySet(model, using=DEFAULT_DB_ALIAS).raw(query, values))


def first(model: type[M], where: str, *params: object, defer: str = "") -> M | None:
    """Return the first row that matches, or None."""
    return next(iter(select(model, where, *params, defer=defer)), None)


def first_for_update(model: type[M], where: str, *params: object, defer: str = "") -> M | None:
    """Lock and return the row that matches, or None. On SQLite the transaction is the lock."""
    lock = " FOR NO KEY UPDATE" if connection.features.has_select_for_no_key_update else ""
    return first(model, where + lock, *params, defer=defer)


def fetch(query: str, *params: object) -> list[tuple[Any, ...]]:
    """Return a query's rows as the database gives them, which suits integers and text."""
    with connection.cursor() as cursor:
        cursor.execute(query, [_param(each) for each in params])
        return list(cursor.fetchall())


def insert(model: type[M], rows: Sequence[M]) -> None:
    """Store new rows. Each must already have its primary key."""
    fields, database = _fields_by_column(model).values(), connections[DEFAULT_DB_ALIAS]
    names = ", ".join(f'"{field.column}"' for field in fields)
    one_row = f"({', '.join(['%s'] * len(fields))})"
    with database.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            batch = rows[start : start + _ROWS_PER_INSERT]
            values = [
                field.get_db_prep_save(getattr(row, field.attname), database)
                for row in batch
                for field in fields
            ]
            places = ", ".join([one_row] * len(batch))
            cursor.execute(f"INSERT INTO {table(model)} ({names}) VALUES {places}", values)


def update(
    model: type[models.Model], changes: Mapping[str, Any], where: str, *params: object
) -> int:
    """Set these columns of the rows that match, and return how many there were."""
    fields, database = _fields_by_column(model), connections[DEFAULT_DB_ALIAS]
    values = [fields[name].get_db_prep_save(value, database) for name, value in changes.items()]
    assignments = ", ".join(f'"{name}" = %s' for name in changes)
    with database.cursor() as cursor:
        query = f"UPDATE {table(model)} SET {assignments} WHERE {where}"
        cursor.execute(query, [*values, *map(_param, params)])
        return int(cursor.rowcount)


def save(row: models.Model, names: Collection[str]) -> None:
    """Store these fields of a row that exists."""
    changed = (field for field in _fields_by_column(type(row)).values() if field.name in names)
    changes = {field.column: getattr(row, field.attname) for field in changed}
    if len(changes) != len(names):
        raise ValueError(f"{type(row).__name__} lacks one of the fields {', '.join(names)}.")
    update(type(row), changes, "id = %s", row.pk)


def table(model: type[models.Model]) -> str:
    return f'"{model._meta.db_table}"'


def _param(value: object) -> Any:
    if field := _FIELD_FOR_TYPE.get(type(value)):
        return field.get_db_prep_value(value, connection)
    return storable(value) if isinstance(value, str) else value


@cache
def _columns(model: type[models.Model], defer: str) -> str:
    return ", ".join(
        f'{table(model)}."{each}"' for each in _fields_by_column(model) if each != defer
    )


@cache
def _fields_by_column(model: type[models.Model]) -> dict[str, Any]:
    return {field.column: field for field in model._meta.fields if field.column}
