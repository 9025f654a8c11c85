"""Says whether the database's disk is full."""

import shutil
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path

from django.db import connection
from psycopg.errors import DiskFull

from agentconsole.core import clock

MIN_FREE_BYTES = 50_000_000  # more than the largest request body

_REMEMBERED = timedelta(seconds=60)
# SQLite reports a quota, or a limit on a file's size, as a failed write.
_SQLITE_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)

_failed_at: datetime | None = None


def note_error(error: BaseException) -> None:
    """Remember a database error if it says that there was no room for a write."""
    global _failed_at
    cause = error.__cause__
    if isinstance(cause, DiskFull) or getattr(cause, "sqlite_errorcode", None) in _SQLITE_CODES:
        _failed_at = clock.now()


def is_full() -> bool:
    """Return True if a write has just found no room, or SQLite's disk has almost none.

    PostgreSQL does not tell a client how much room it has.
    """
    if _failed_at and abs(clock.now() - _failed_at) < _REMEMBERED:
        return True
    if connection.vendor != "sqlite":
        return False
    return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < MIN_FREE_BYTES
