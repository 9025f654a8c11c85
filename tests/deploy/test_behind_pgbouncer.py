"""The console works through PgBouncer in transaction mode, with no setting on either side."""

from contextlib import ExitStack

import psycopg
import pytest

from tests.harness.pgbouncer import pgbouncer
from tests.harness.stack import Stack

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pooled(stack, tmp_path_factory):
    """One `serve`, on a database of its own that it migrates through the pooler."""
    with psycopg.connect(stack.postgres.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE pooled")
        admin.execute("ALTER DATABASE pooled SET timezone = 'Asia/Tokyo'")
    with pgbouncer(stack.ports["postgres"]) as port:
        url = f"postgres://postgres@127.0.0.1:{port}/pooled"
        with ExitStack() as held:  # makes the pooler open several server connections
            for _ in range(3):
                held.enter_context(psycopg.connect(url)).execute("SELECT 1")
        folder = tmp_path_factory.mktemp("pooled")
        with Stack(folder, production=False, env={"DATABASE_URL": url}) as own:
            yield own


def test_approved_writes_run_once_each_and_the_chain_verifies(pooled):
    sessions = [pooled.start_session("treasurer") for _ in range(5)]

    for session in sessions:
        pooled.decide(pooled.wait_for_request(session), "approve")

    for session in sessions:
        assert pooled.wait_for_event(session, "turn.finished")["data"]["text"] == "It is sent."
        assert (pooled.folder / f"ledger-{session}").read_text() == "5\n"
    assert "The chain is whole" in pooled.command("audit", "verify")
    found = pooled.api("ada").get("sessions", params={"q": "is sent"}).json()["items"]
    assert [each["match"]["text"] for each in found] == ["It is sent."] * 5
    assert "trying again" not in pooled.log("web")


def test_a_frozen_process_loses_its_locks_and_other_clients_get_no_setting(pooled):
    freeze = """
        import psycopg
        from django.conf import settings
        from django.db import Error, connection, transaction
        from unittest import mock

        url = settings.CONFIG.database_url
        with (
            psycopg.connect(url, autocommit=True, prepare_threshold=None) as other,
            mock.patch.dict(connection.settings_dict, IDLE_TRANSACTION_SECONDS=1),
        ):
            with transaction.atomic():
                pass
            show = "SHOW idle_in_transaction_session_timeout"
            result = {"others": list({other.execute(show).fetchone()[0] for _ in range(10)})}
            try:
                with transaction.atomic():
                    connection.cursor().execute("SELECT pg_advisory_xact_lock(7)")
                    other.execute("SELECT pg_advisory_xact_lock(7)")  # this thread is now stuck
                result["committed"] = True
            except Error:
                result["committed"] = False
    """

    assert pooled.python(freeze) == {"others": ["0"], "committed": False}


def test_rows_can_be_iterated_outside_a_transaction(pooled):
    iterate = """
        from agentconsole.accounts.models import Person
        result = len(list(Person.objects.iterator(chunk_size=1)))
    """

    assert pooled.python(iterate) == 6
