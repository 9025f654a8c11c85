"""Stands in for your own database: pydantic records by key, in one SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from agentconsole import ToolError

R = TypeVar("R", bound=BaseModel)


class Records(Generic[R]):
    def __init__(self, noun: str, shape: type[R]) -> None:
        self._noun = noun
        self._shape = shape

    def find(self, key: str) -> R | None:
        with _transaction() as database:
            return self._read(database, key)

    def get(self, key: str) -> R:
        return self._required(self.find(key), key)

    def add(self, key: str, record: R) -> bool:
        """Add a record. If the key is taken, change nothing and return False."""
        with _transaction() as database:
            row = (self._noun, ascii(key), record.model_dump_json())
            return (
                database.execute("INSERT OR IGNORE INTO records VALUES (?,?,?)", row).rowcount > 0
            )

    @contextmanager
    def changing(self, key: str) -> Iterator[R]:
        """Yield a record, and save it at the end of the block unless the block raises."""
        with _transaction() as database:
            record = self._required(self._read(database, key), key)
            yield record
            row = (self._noun, ascii(key), record.model_dump_json())
            database.execute("REPLACE INTO records VALUES (?,?,?)", row)

    def _read(self, database: sqlite3.Connection, key: str) -> R | None:
        query = "SELECT body FROM records WHERE noun = ? AND key = ?"
        row = database.execute(query, (self._noun, ascii(key))).fetchone()
        return self._shape.model_validate_json(row[0]) if row else None

    def _required(self, record: R | None, key: str) -> R:
        if record is None:
            raise ToolError(f"There is no {self._noun} {key}.")
        return record


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    home = Path(os.environ.get("AGENTCONSOLE_HOME", ".agentconsole"))
    home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / "demo-records.sqlite3", timeout=20)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("BEGIN IMMEDIATE")
        database.execute("CREATE TABLE IF NOT EXISTS records (noun, key, body, UNIQUE (noun, key))")
        yield database
