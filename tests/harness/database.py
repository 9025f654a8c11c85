"""The database of in-process tests. Commits are real, so every thread sees them."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.core.cache import cache
from django.db import connection, connections, transaction

from agentconsole.core import clock
from tests.harness import migrated

settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(scope="session")
def reset_database(django_db_blocker):
    """Starts from a migrated database, and gives a function that brings that state back."""
    if connection.vendor == "sqlite":
        options = connection.settings_dict["OPTIONS"]
        options["init_command"] += "; PRAGMA synchronous=OFF"
        migrated.copy_sqlite(Path(connection.settings_dict["NAME"]).parent)
        yield _sqlite_snapshot(connection.settings_dict["NAME"])
        return
    postgres = migrated.postgres(connection.settings_dict["PORT"])
    try:
        postgres.start()
        with django_db_blocker.unblock():
            reset = _postgres_snapshot()
        yield reset
    finally:
        connection.close_pool()
        postgres.remove()


@pytest.fixture
def db(reset_database, django_db_blocker):
    """An empty, migrated database. Ids go on counting from test to test."""
    with django_db_blocker.unblock():
        reset_database()
        cache.clear()
        yield
        clock.offset = timedelta()
        connections.close_all()


@pytest.fixture
def _django_db_helper(db):
    """Makes pytest-django's own marker and fixtures use `db`."""


def _sqlite_snapshot(path):
    snapshot = sqlite3.connect(":memory:")
    with closing(sqlite3.connect(path)) as live:
        live.backup(snapshot)

    def reset():
        with closing(sqlite3.connect(path, timeout=30)) as live:
            live.execute("PRAGMA synchronous=OFF")
            counters = live.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
            with snapshot:
                snapshot.execute("DELETE FROM sqlite_sequence")
                snapshot.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", counters)
            snapshot.backup(live)

    return reset


def _postgres_snapshot():
    tables = connection.introspection.table_names()
    # A replica fires no triggers: neither the audit chain's nor those of foreign keys.
    script = ["SET LOCAL session_replication_role = replica"]
    with connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA snapshot")
        for table in tables:
            cursor.execute(f"CREATE TABLE snapshot.{table} AS TABLE {table}")
            script += [f"DELETE FROM {table}", f"INSERT INTO {table} TABLE snapshot.{table}"]

    def reset():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(";".join(script))

    return reset
