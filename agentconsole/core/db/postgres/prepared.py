"""Has PostgreSQL keep the plans of the statements that every tick and decision repeat.

Django writes a statement's values into its text, so PostgreSQL plans each one anew. Its option
`server_side_binding` changes that for all SQL, including a user's own, of which some would then
fail. Here only the statements on the console's tables are bound, in a transaction.
The pages' filters and figures run outside one, and need a plan that fits their values.
"""

import re
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus

_ON_OUR_TABLES = re.compile(
    r'(SELECT|SELECT [\w, ]+ FROM|INSERT INTO|UPDATE) "(agent_sessions|console|interventions)_'
)
_MAX_VALUES = 100  # a longer statement seldom comes again


class PreparingCursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if self._is_worth_preparing(query, params):
            return super().execute(query, params, **options)
        if params is not None:
            query = psycopg.ClientCursor(self.connection).mogrify(query, params)
        return super().execute(query, **options | {"prepare": False})

    def _is_worth_preparing(self, query: Any, params: Any) -> bool:
        return (
            self.connection.pgconn.transaction_status == TransactionStatus.INTRANS
            and isinstance(query, str)
            and bool(_ON_OUR_TABLES.match(query))
            and len(params or ()) <= _MAX_VALUES
        )


def prepare_unless_pooled(connection: psycopg.Connection[Any]) -> None:
    """Choose once for each connection whether it prepares statements.

    A pooler such as PgBouncer may run each transaction on another server connection, which lacks
    them. A pooler is detected by the made-up process id that it gives its client.
    """
    if connection.prepare_threshold is None or connection.cursor_factory is PreparingCursor:
        return
    if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
        connection.cursor_factory = PreparingCursor
    else:
        connection.prepare_threshold = None
