import pytest

from agentconsole import Agent
from agentconsole.audit.models import Entry
from agentconsole.providers import ScriptedModel, call
from tests.agents.rebates import find_account, opening_hours, rebate


def answer(request):
    """Looks something up in one turn, and pays only when the customer then says yes."""
    said = getattr(request.messages[-1], "text", "")
    calls = {
        "account": call(find_account, account="7"),
        "hours": call(opening_hours),
        "yes": call(rebate, amount=5),
    }
    return calls.get(said, "Anything else?")


@pytest.fixture
def desk(console):
    tools = [find_account, opening_hours, rebate]
    return console.add(Agent(name="desk", model=ScriptedModel(answer), tools=tools))


def test_it_flags_what_led_to_a_request_before_and_scores_itself(console, desk, api_as, client):
    api = api_as("operator")
    assert api.get("predictions").json() == {"items": [], "learnt_sessions": 0, "score": None}
    for number in range(30):
        session = console.start(desk, "hours" if number % 3 else "account")
        if number % 3 == 0 and number != 27:
            console.decide(console.request(console.send(session, "yes")))
    console.advance(600)
    outlook = api.get("predictions").json()
    score = outlook["score"]
    # Nine sessions are checked: each has a start and a look-up, and two go on to a rebate.
    assert (score["moments"], score["needed"], score["flagged"], score["named"]) == (20, 4, 3, 2)
    assert (score["precision"], score["recall"], score["base_rate"]) == (2 / 3, 0.5, 0.2)
    assert outlook["items"] == []

    console.start(desk, "hours")
    likely = console.start(desk, "account")
    [item] = api.get("predictions").json()["items"]
    assert (item["session"], item["need"]) == (str(likely.id), "rebate")
    assert (item["chance"], item["cases"]) == (0.9, 10)

    client.force_login(console.person("operator").user)
    assert "Reserved by you" in client.post(f"/team/likely/{likely.id}").text
    assert "Reserved by" not in client.post(f"/team/likely/{likely.id}?release").text
    assert "precision <b>67%</b> (2 of 3)" in client.get("/team/likely").text


def test_a_reserved_sessions_next_request_goes_to_its_reader_undecided(console, desk, api_as, paid):
    session = console.start(desk, "account")
    route = f"sessions/{session.id}/reservation"
    assert api_as("auditor").post(route).status_code == 403
    assert api_as("operator", "operator").post(route).status_code == 200
    rival = api_as("operator", "rival")
    assert (rival.post(route).status_code, rival.delete(route).status_code) == (409, 403)

    request = console.request(console.send(session, "yes"))
    assert (request.assignee.name, request.approvers, paid) == ("operator", [], [])
    assert Entry.objects.get(action="session.reserved").actor == "operator"
    console.decide(request)
    assert console.request(console.send(session, "yes")).assignee is None


def test_a_reservation_lapses(console, desk, api_as):
    session = console.start(desk, "account")
    api_as("operator").post(f"sessions/{session.id}/reservation")
    console.advance(16 * 60)
    assert console.request(console.send(session, "yes")).assignee is None
