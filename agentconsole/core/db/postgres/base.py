"""Django's PostgreSQL backend, with quick recovery from an outage and no state on the session.

The pool's own check costs a round trip, and sleeps for seconds after each dead connection, of
which a restart leaves a poolful. Nor can its timeout tell a busy pool from a database that is away.

PgBouncer in transaction mode refuses start-up options, and lends a server connection for one
transaction at a time. So nothing that is set or opened here outlasts a transaction.
"""

import selectors
import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from agentconsole.core.db.postgres.prepared import prepare_unless_pooled

BUSY_SECONDS = 20
_PROBE_SECONDS = 0.5
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # no file to open


class _Probe:
    """Tries a direct connection for the whole process, one at a time and not too often."""

    def __init__(self) -> None:
        self.failure = ""
        self._lock = threading.Lock()
        self._next_at = 0.0

    def raise_if_down(self, parameters: dict[str, Any]) -> None:
        if time.monotonic() >= self._next_at and self._lock.acquire(blocking=False):
            try:
                psycopg.connect(**parameters).close()
                self.failure = ""
            except psycopg.OperationalError as error:
                # A server with no room for the probe is up, and the pool's connections work.
                self.failure = "" if _is_full(error) else str(error)
            finally:
                self._next_at = time.monotonic() + _PROBE_SECONDS
                self._lock.release()
        if self.failure:
            raise psycopg.OperationalError(self.failure)


_probes: dict[str, _Probe] = {}


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Return a live connection from the pool, or say quickly why there is none."""
        pool = self.pool
        if not pool:
            return super().get_new_connection(conn_params)
        probe = _probes.setdefault(self.alias, _Probe())
        if probe.failure:
            probe.raise_if_down(conn_params)
        deadline = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                probe.raise_if_down(conn_params)
                continue
            if not _has_hung_up(connection):
                return connection
            connection.close()
            pool.putconn(connection)
        raise psycopg.OperationalError(f"no connection came free in {BUSY_SECONDS} seconds")

    def init_connection_state(self) -> None:
        super().init_connection_state()
        prepare_unless_pooled(self.connection)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Limit how long the transaction may idle. `atomic` begins one by calling this."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit or not (seconds := self.settings_dict.get("IDLE_TRANSACTION_SECONDS")):
            return
        try:
            with self.wrap_database_errors:
                limit = f"SET LOCAL idle_in_transaction_session_timeout = {int(seconds * 1000)}"
                self.connection.execute(limit)
        except BaseException:
            self.close()  # otherwise the next `atomic` would count as nested, and not commit
            raise

    def chunked_cursor(self) -> Any:
        """Let `iterator()` keep its rows on the server only inside a transaction."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()


def _has_hung_up(connection: psycopg.Connection[Any]) -> bool:
    """Return True if the server has closed an idle connection, which makes it readable."""
    with _Selector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


def _is_full(error: Exception) -> bool:
    said = (
        "too many",
        "slots are reserved",
        "no more connections allowed",
    )  # the last is PgBouncer's
    return any(words in str(error) for words in said)
