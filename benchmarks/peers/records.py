"""The rows that a team would add to either library: one for a request, and an audit log."""

import functools
import json
import os

from psycopg_pool import ConnectionPool

TABLES = """
    CREATE TABLE request (
        id text PRIMARY KEY, tool text, args text, status text, opened_at timestamptz DEFAULT now()
    );
    CREATE INDEX ON request (opened_at) WHERE status = 'open';
    CREATE TABLE audit (
        id bigserial PRIMARY KEY, at timestamptz DEFAULT now(), run text, action text, details text
    );
    CREATE INDEX ON audit (run);
"""
_DECIDE = """
    WITH decided AS (
        UPDATE request SET status = 'approved' WHERE id = %s AND status = 'open' RETURNING id, args
    )
    INSERT INTO audit (run, action, details) SELECT id, 'approved', args FROM decided
"""
_AUDIT = "INSERT INTO audit (run, action, details) VALUES (%s, %s, %s)"


class Records:
    """Each method is one statement and one commit."""

    def __init__(self, url):
        self._pool = ConnectionPool(
            url, max_size=16, kwargs={"autocommit": True, "prepare_threshold": 0}, open=True
        )

    def create_tables(self):
        with self._pool.connection() as connection:
            connection.execute(TABLES, prepare=False)

    def open_request(self, run, call):
        insert = "INSERT INTO request VALUES (%s, %s, %s, 'open')"
        self._execute(insert, run, call["name"], json.dumps(call["args"]))

    def decide(self, run):
        """Return False if the request was not open."""
        return self._execute(_DECIDE, run) == 1

    def note_write(self, run, details):
        self.note(run, "written", json.dumps(details))

    def note(self, run, action, details=""):
        self._execute(_AUDIT, run, action, details)

    def close(self):
        self._pool.close()

    def _execute(self, statement, *values):
        with self._pool.connection() as connection:
            return connection.execute(statement, values).rowcount


@functools.cache
def of_this_process():
    return Records(os.environ["DATABASE_URL"])
