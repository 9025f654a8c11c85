"""Sets Django up on a temporary SQLite database, whatever the environment points at."""

import atexit
import functools
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from unittest.mock import patch

import django
from django.conf import settings
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection, connections

from agentconsole.sdk.errors import SetupError

_NOT_FOR_TESTS = ("AGENTCONSOLE_", "DATABASE_URL", "REDIS_URL")
_LIMITS = "AGENTCONSOLE_MAX_"


@contextmanager
def empty_database() -> Iterator[None]:
    migrated = _set_up()
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=30)) as live:
        migrated.backup(live)
    cache.clear()
    try:
        yield
    finally:
        connections.close_all()


@functools.cache
def _set_up() -> sqlite3.Connection:
    """Return a copy of the migrated database."""
    if settings.configured:
        raise SetupError(
            "Django is already set up here, perhaps on a real database. If your test runner "
            "provides one with agentconsole's apps, pass own_database=False."
        )
    home = tempfile.mkdtemp(prefix="agentconsole-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    settings.configure(**_settings_in(home))
    django.setup()
    call_command("migrate", verbosity=0, skip_checks=True)
    migrated = sqlite3.connect(":memory:", check_same_thread=False)
    atexit.register(migrated.close)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as live:
        live.backup(migrated)
    return migrated


def _settings_in(home: str) -> dict[str, object]:
    """Load the settings for a temporary home, with the console's variables hidden.

    They are hidden only during the import, since the user's tools may need them.
    """
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(_LIMITS) or not name.upper().startswith(_NOT_FOR_TESTS)
    }
    with patch.dict(os.environ, kept | {"AGENTCONSOLE_HOME": home}, clear=True):
        module = import_module("agentconsole.settings")
    if module.CONFIG.database_url or str(module.CONFIG.home) != home:
        raise SetupError("Something imported agentconsole.settings before open_console did.")
    module.DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    given = {name: value for name, value in vars(module).items() if name.isupper()}
    return given | {"LOGGING_CONFIG": None}  # the test runner configures logging
