import json

import pytest

from interventions.controls import pauses
from interventions.customer_chat.conversation import is_delayed
from interventions.inbox.live.stamps import stamps_of
from interventions.routing import assignment
from tests.harness.timeline import words_of


@pytest.fixture
def boss(console, client):
    person = console.person("supervisor")
    client.force_login(person.user)
    return person


def test_reviewer_supervisor_and_customer_all_learn_of_a_pause(console, queue, client, boss):
    request, other = queue.request(customer="ana"), queue.call("charge", card="1", amount=1)
    unpaused = console.request(other)
    before = stamps_of([request.id, unpaused.id], by=boss)
    pauses.pause("tool", "refund", by=boss, note="Bank outage")
    after = stamps_of([request.id, unpaused.id], by=boss)

    assert [after[pk] == before[pk] for pk in (request.id, unpaused.id)] == [False, True]
    panel = words_of(client.get(f"/inbox/{request.id}").text)
    assert "only once the pause is lifted. “Bank outage”" in panel
    assert "pause is lifted" not in client.get(f"/inbox/{unpaused.id}").text
    assert "It holds" not in client.get("/team").text

    console.decide(request)
    board = client.get("/team").text
    assert "It holds 1 session: Ana." in words_of(board)
    assert f"/sessions/{request.session_id}" in board
    assert str(request.session_id) in client.get("/sessions?on_hold=on").text
    assert [is_delayed(console.settle(each)) for each in (request.session, other)] == [True, False]

    pauses.resume("tool", "refund", by=boss)
    assert not is_delayed(console.settle(request.session))


@pytest.mark.parametrize(
    ("other", "assignee"),
    [(None, "operator"), ("supervisor", "supervisor"), ("expert", None)],
)
def test_a_deadline_takes_a_claimed_request_only_for_someone_else(
    console, queue, client, boss, other, assignee
):
    queue.rules({"deadline": "30s"} | ({"escalate_to": "fraud"} if other == "expert" else {}))
    request = queue.request()
    assignment.claim(request.id, by=console.person())
    if other == "supervisor":
        queue.on_duty("supervisor")
    console.person("expert", "operator", skills=["fraud"])
    queue.wait(31)

    assert (queue.assignee(request), queue.fresh(request).priority) == (assignee, "critical")
    assert "1 escalated, 1 of them overdue" in client.get("/team").text


def test_a_reassignment_names_what_it_could_not_move_and_shows_its_note_first(
    console, queue, client, boss
):
    queue.rules({"when": "args.amount > 100", "skill": "finance"})
    small, large = queue.request(5), queue.request(500, customer="ana")
    form = {"to": console.person().name, "request": [small.id, large.id], "note": "Call her"}
    said = json.loads(client.post("/team/reassign", form)["HX-Trigger"])["done"]["message"]

    assert said.startswith("Reassigned 1 of 2. “Refund $500 on order 7” for Ana: Deciding this")
    panel = words_of(client.get(f"/inbox/{small.id}?part=panel").text)
    assert panel.index("supervisor assigned it: Call her") < panel.index("What will run")
