import json
import sys
from contextlib import ExitStack

import pytest

from tests.harness.commands import run
from tests.harness.programs import Postgres
from tests.harness.stack import Stack

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database(request, tmp_path):
    """The environment of a process that uses it."""
    stack = Stack(tmp_path, production=request.param == "postgres")
    stack.env.pop("REDIS_URL", None)
    with ExitStack() as cleanup:
        if stack.production:
            postgres = Postgres(stack.ports["postgres"])
            cleanup.callback(postgres.remove)
            postgres.start()
        yield stack.env | {
            "AGENTCONSOLE_WEBHOOKS_ALLOW_PRIVATE": "true",
            "AGENTCONSOLE_SECRET_KEY": "a key for one test, which is long and guards nothing",
        }


def test_what_the_first_release_left_pending_goes_out_when_it_is_due(
    empty_database, receiver, tmp_path
):
    script = (sys.executable, "-m", "tests.release.pending_messages", receiver.url)
    done = run(*script, cwd=tmp_path, env=empty_database)
    assert done.returncode == 0, done.stderr
    at_once, an_hour_later = json.loads(done.stdout)

    delivered = dict.fromkeys(["due", "slack", "later", "sent"], "delivered")
    assert at_once == {
        "emails": ["due"],
        "deliveries": delivered | {"later": "pending"},
        "attempts": [["email", 7], ["webhook.json", 9]],
    }
    assert an_hour_later == {"emails": ["due", "later"], "deliveries": delivered, "attempts": []}
    assert len(receiver.posts) == 3
