import pytest

from agentconsole import Agent
from agentconsole.providers import ScriptedModel
from sessions.models import Session


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ({"metadata": {"note": "x" * 200_000}}, 201, "greeter"),
        ({"metadata": {"note": "x" * 250_000}}, 413, "AGENTCONSOLE_MAX_METADATA_CHARS"),
        ({"customer": {"id": "1", "name": "x" * 10_001}}, 422, "customer.name"),
        ({"customer": {"id": "1", "url": "https://" + "x" * 10_000}}, 422, "customer.url"),
    ],
    ids=["large", "metadata", "name", "url"],
)
def test_what_describes_a_session_has_a_limit(console, api_as, sent, status, cause):
    console.add(Agent(name="greeter", model=ScriptedModel(["Hello."])))
    answer = api_as("service").post("sessions", {"agent": "greeter", "message": "Hi", **sent})
    assert (answer.status_code, Session.objects.exists()) == (status, status == 201)
    assert cause in answer.text
