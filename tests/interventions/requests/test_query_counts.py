"""What the way from a decision to its tool may ask of the database."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole.accounts import tokens
from sessions.log import wake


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
