"""What an approval may ask of the database."""

import threading
import traceback
from collections import Counter

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent, tool
from agentconsole.accounts import tokens
from agentconsole.providers import ScriptedModel, call
from sessions.log import wake
from sessions.models import Session


def test_a_decision_over_the_api_takes_the_same_few_queries_in_any_queue(console, queue, client):
    token = tokens.create_token(console.person())
    tokens.authenticate(token)  # its first use is noted

    def queries():
        request = queue.request()
        wake.send_with(None)
        with CaptureQueriesContext(connection) as made:
            answer = client.post(
                f"/api/v1/interrupts/{request.id}/decision",
                {"action": "approve"},
                content_type="application/json",
                headers={"Authorization": f"Bearer {token}"},
            )
        assert answer.json()["status"] == "approved"
        return len(made)

    alone = queries()
    queue.requests(5)
    expected = 19 if connection.vendor == "postgresql" else 18
    assert (alone, queries()) == (expected, expected)


def test_a_whole_approval_takes_a_known_number_of_queries_and_commits(console, api_as, monkeypatch):
    @tool
    def pay(amount: int) -> str:
        return "Paid."

    def approve():
        shop.post("sessions", {"agent": "payer", "message": "Pay"})
        console.settle()
        operator.post(f"interrupts/{console.request().id}/decision", {"action": "approve"})
        console.settle()

    def counting(kind, real):
        def counted(*given, **options):
            is_ours = threading.current_thread().name.startswith("agentconsole-db")
            is_for_the_api = any("ninja" in each.filename for each in traceback.extract_stack())
            counts[kind] += is_ours or is_for_the_api
            return real(*given, **options)

        return counted

    model = ScriptedModel([call(pay, amount=5), "Done."])
    console.add(Agent(name="payer", model=model, tools=[pay]))
    shop, operator, counts = api_as("service"), api_as("operator"), Counter()
    approve()  # the first notes the tokens' use and fills the caches
    monkeypatch.setattr(CursorWrapper, "execute", counting("queries", CursorWrapper.execute))
    monkeypatch.setattr(
        BaseDatabaseWrapper, "commit", counting("commits", BaseDatabaseWrapper.commit)
    )

    approve()

    assert console.results(Session.objects.latest("created_at"))[0].outcome == "ok"
    assert counts == {"commits": 7, "queries": 69 if connection.vendor == "postgresql" else 73}
