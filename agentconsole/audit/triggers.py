"""Makes the database itself refuse to change the chain."""

from collections.abc import Iterator

from django.db import connection

_REFUSAL = "the audit chain is append-only"
_REFUSED = {
    "console_audit_entry": ("UPDATE", "DELETE"),
    "console_audit_details": ("UPDATE",),  # erasure deletes them
}


def install() -> None:
    lift()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "CREATE FUNCTION console_audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ "
                f"BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$"
            )
            for table, changes in _REFUSED.items():
                cursor.execute(
                    f"CREATE TRIGGER {table}_refuse BEFORE {' OR '.join(changes)} OR TRUNCATE "
                    f"ON {table} FOR EACH STATEMENT EXECUTE FUNCTION console_audit_refuse()"
                )
        else:
            for name, table, change in _sqlite_triggers():
                cursor.execute(
                    f"CREATE TRIGGER {name} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
                )


def lift() -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DROP FUNCTION IF EXISTS console_audit_refuse CASCADE")
        else:
            for name, _, _ in _sqlite_triggers():
                cursor.execute(f"DROP TRIGGER IF EXISTS {name}")


def _sqlite_triggers() -> Iterator[tuple[str, str, str]]:
    for table, changes in _REFUSED.items():
        for change in changes:
            yield f"{table}_refuse_{change.lower()}", table, change
