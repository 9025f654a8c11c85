"""Django's SQLite backend, in which the writers of one process take turns.

SQLite has no queue. A writer that finds the database locked sleeps for longer and longer between
tries, so newcomers overtake it, and under load it fails although every transaction is short.
"""

import re
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from agentconsole.core.db.sqlite.write_queue import WriteQueue

_WRITE = re.compile(r"\s*(BEGIN|INSERT|UPDATE|DELETE)\b", re.IGNORECASE)

_queues: dict[str, WriteQueue] = {}  # by file


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.write_queue = _queues.setdefault(str(self.settings_dict["NAME"]), WriteQueue())
        self._has_turn = False
        self.execute_wrappers.append(self._execute_in_turn)

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self._end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._end_turn()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        if self._has_turn or not _WRITE.match(sql):
            return execute(sql, *more)
        seconds = self.settings_dict["OPTIONS"]["timeout"]
        if not self.write_queue.enter(seconds):
            raise OperationalError(f"database is locked: one write has taken over {seconds} s")
        self._has_turn = True
        try:
            return execute(sql, *more)
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        """Let the next writer go, unless this connection is still in a transaction."""
        is_open = self.connection is not None and not self.closed_in_transaction
        if self._has_turn and not (is_open and self.connection.in_transaction):
            self._has_turn = False
            self.write_queue.leave()
