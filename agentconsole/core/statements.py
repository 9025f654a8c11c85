"""SQL for the busiest paths, where building and planning a query costs more than running it."""

from collections.abc import Sequence
from typing import Any

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

_MOST_PARAMETERS = 50  # a longer statement is rare, and not worth keeping


def execute(database: BaseDatabaseWrapper, sql: str, parameters: Sequence[Any]) -> CursorWrapper:
    """PostgreSQL prepares it once for each connection. SQLite does so by itself."""
    if database.vendor == "postgresql" and len(parameters) <= _MOST_PARAMETERS:
        database.ensure_connection()
        with database.wrap_database_errors:
            binding = psycopg.Cursor(database.connection)  # Django's own writes the values in
        cursor: CursorWrapper = database._prepare_cursor(binding)  # type: ignore[attr-defined]
    else:
        cursor = database.cursor()
    cursor.execute(sql, parameters)
    return cursor


def commit_with_next(database: BaseDatabaseWrapper) -> None:
    """Spare an `atomic` block of one statement its BEGIN and COMMIT, which psycopg sends late."""
    if database.vendor == "postgresql" and len(database.atomic_blocks) == 1:
        with database.wrap_database_errors:
            database.connection.autocommit = True  # raises if the block has begun
