"""A database that a later release has upgraded is refused."""

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from agentconsole.monitoring import checks
from agentconsole.sdk.errors import SetupError


@pytest.fixture
def record_migration(db):
    recorder = MigrationRecorder(connection)
    yield lambda app: recorder.record_applied(app, "0999_later")
    recorder.migration_qs.filter(name="0999_later").delete()


@pytest.mark.parametrize(
    "app", ["agent_sessions", "interventions", "console_policy", "console_new"]
)
def test_a_migration_of_a_later_release_is_named(record_migration, app):
    record_migration(app)

    with pytest.raises(SetupError, match=f"A later release .*{app}.0999_later"):
        checks.migrations()


def test_a_migration_of_the_users_own_app_is_left_to_them(record_migration):
    record_migration("shop")

    assert checks.migrations() == "up to date"
