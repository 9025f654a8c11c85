"""Tables of tokens, indexed by FTS5 on SQLite and by GIN on PostgreSQL."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from django.db import connection, migrations, models

from agentconsole.core.search.words import TOKEN_CHARS, tokens_to_find

if TYPE_CHECKING:
    _AnyField = models.Field[Any, Any]
else:
    _AnyField = models.Field

MAX_CANDIDATES = 1000
MAX_TOKENS = 20_000  # a `tsvector` holds 1 MB, and each change writes all of it again

_MAX_SEARCHED = 40  # further tokens of a long search would hardly narrow it
# Stands for more than MAX_TOKENS tokens. Such a row is a candidate in every search.
_TOO_MANY = "toomanytokens"

Key = TypeVar("Key")


class TokensField(_AnyField):
    """A set of tokens. Its table needs an integer `id`, and `create_index` in its migration."""

    def db_type(self, connection: Any) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"

    def from_db_value(self, value: str, expression: Any, connection: Any) -> set[str]:
        return set(value.replace("'", "").split())

    def get_prep_value(self, value: Collection[str]) -> str:
        return _TOO_MANY if len(value) > MAX_TOKENS or _TOO_MANY in value else " ".join(value)


def candidates(
    model: type[models.Model], key: str, words: Iterable[str], *, unindexed: Iterable[Key]
) -> list[Key] | None:
    """Return the `key` of each row that may contain all the words, and the `unindexed` keys.

    The caller must still check each one. Return None if there are more than MAX_CANDIDATES:
    it is then quicker to read the newest rows until a page is full.
    """
    if not (tokens := sorted(tokens_to_find(words))[:_MAX_SEARCHED]):
        return None
    # The unindexed ones are read first, so that a row that is indexed meanwhile is not missed.
    found = list(unindexed)
    if len(found) > MAX_CANDIDATES:
        return None
    field: Any = model._meta.get_field(key)
    lookup = _in_postgres if connection.vendor == "postgresql" else _in_sqlite
    with connection.cursor() as cursor:
        sql, query = lookup(model._meta.db_table, key, tokens)
        cursor.execute(f"{sql} LIMIT %s", [query, MAX_CANDIDATES + 1])
        found += [field.to_python(value) for (value,) in cursor.fetchall()]
    return found if len(found) <= MAX_CANDIDATES else None


def _in_postgres(table: str, key: str, tokens: list[str]) -> tuple[str, str]:
    every = " & ".join(each if len(each) == TOKEN_CHARS else f"{each}:*" for each in tokens)
    # Without MATERIALIZED, the LIMIT tempts the planner to scan the table for a rare word.
    matches = f"SELECT {key} FROM {table} WHERE tokens @@ %s::tsquery"
    return f"WITH found AS MATERIALIZED ({matches}) SELECT * FROM found", f"{every} | {_TOO_MANY}"


def _in_sqlite(table: str, key: str, tokens: list[str]) -> tuple[str, str]:
    every = " AND ".join(f'"{each}"' + "*" * (len(each) < TOKEN_CHARS) for each in tokens)
    joined = f"{table}_fts CROSS JOIN {table} ON id = {table}_fts.rowid"
    return f"SELECT {key} FROM {joined} WHERE {table}_fts MATCH %s", f"({every}) OR {_TOO_MANY}"


def create_index(table: str) -> migrations.RunPython:
    """Return the operation that indexes the `tokens` of a new table.

    On SQLite, a migration that rebuilds the table drops its triggers, and must create them again.
    """
    add = f"INSERT INTO {table}_fts (rowid, tokens) VALUES (new.id, new.tokens);"
    remove = (
        f"INSERT INTO {table}_fts ({table}_fts, rowid, tokens) "
        "VALUES ('delete', old.id, old.tokens);"
    )
    statements = {
        # Every search reads the whole list of pending entries, so it is kept short.
        "postgresql": [
            f"CREATE INDEX {table}_gin ON {table} USING gin (tokens) "
            "WITH (gin_pending_list_limit = 256)"
        ],
        "sqlite": [
            f"CREATE VIRTUAL TABLE {table}_fts USING fts5(tokens, content={table}, "
            "content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
            f"CREATE TRIGGER {table}_insert AFTER INSERT ON {table} BEGIN {add} END",
            f"CREATE TRIGGER {table}_delete AFTER DELETE ON {table} BEGIN {remove} END",
            f"CREATE TRIGGER {table}_update AFTER UPDATE ON {table} BEGIN {remove} {add} END",
        ],
    }

    def create(apps: Any, editor: Any) -> None:
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement)

    def drop(apps: Any, editor: Any) -> None:
        editor.execute(f"DROP TABLE IF EXISTS {table}_fts")  # the rest goes with the table

    return migrations.RunPython(create, drop)
