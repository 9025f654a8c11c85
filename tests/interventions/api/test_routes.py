import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connections

from agentconsole.runtime.masking import MASK
from interventions.api import interrupts

APPROVE = {"action": "approve"}


@pytest.fixture
def operator(api_as):
    return api_as("operator", "operator")


@pytest.fixture
def supervisor(api_as):
    return api_as("supervisor", "supervisor")


def test_a_request_is_listed_read_and_decided(console, queue, operator, supervisor):
    request, _ = queue.requests(2)
    [listed] = operator.get("interrupts", status="open", session=request.session_id).json()["items"]
    assert (
        listed.items()
        >= {
            "id": str(request.id),
            "session": str(request.session_id),
            "kind": "approval",
            "status": "open",
            "tool": "refund",
            "args": {"order_id": "7", "amount": "50", "note": ""},
            "revision": 1,
            "actions": ["approve", "modify", "reject"],
        }.items()
    )

    body = b'{"action": "modify", "args": {"order_id": "7", "amount": 12345.678901234567890123}}'
    decided = operator.post(f"interrupts/{request.id}/decision", body).json()
    late = supervisor.post(f"interrupts/{request.id}/decision", APPROVE)

    assert (decided["status"], decided["args"]["amount"]) == (
        "approved",
        "12345.678901234567890123",
    )
    assert [(each["by"], each["action"]) for each in decided["decisions"]] == [
        ("operator", "modify")
    ]
    assert (late.status_code, late.json()["decided_by"]) == (409, "operator")


def test_refusals_have_their_status_and_name_their_field(queue, api_as, operator):
    route = f"interrupts/{queue.request().id}/decision"
    unfit = operator.post(route, {"action": "modify", "args": {"amount": {"not": "a number"}}})
    assert (unfit.status_code, unfit.json()["errors"][0]["field"]) == (422, "args.amount")
    assert operator.post(route, {"action": "shrug"}).status_code == 422
    assert operator.post(route, APPROVE | {"revision": 99}).status_code == 409
    assert api_as("service").post(route, APPROVE).status_code == 403
    assert operator.get(route).status_code == 405
    assert operator.get("interrupts/nothing").status_code == 404
    assert operator.get("interrupts", status="maybe").status_code == 422
    assert operator.get(f"storms/{10**30}").status_code == 404
    assert operator.post(f"grants/{10**30}/revoke").status_code == 404


def test_a_retried_decision_gets_its_first_answer(console, queue, operator):
    route = f"interrupts/{queue.request().id}/decision"
    answers = [operator.post(route, APPROVE, key="once") for _ in range(2)]
    console.settle()
    assert ([each.status_code for each in answers], queue.paid) == ([200, 200], [50])


def test_a_service_sees_only_its_own_requests_and_nobody_sees_a_secret(queue, api_as):
    owner, other = api_as("service", "owner"), api_as("service", "other")
    queue.call("charge", card="4111-SECRET", amount=1, by=owner.person)
    answer = owner.get("interrupts")
    [own] = answer.json()["items"]
    assert (own["args"]["card"], b"SECRET" in answer.content) == (MASK, False)
    assert other.get("interrupts").json()["items"] == []
    assert other.get(f"interrupts/{own['id']}").status_code == 404
    assert owner.get(f"interrupts/{own['id']}/notes").status_code == 403


def test_text_that_a_database_cannot_hold_comes_back_exactly(queue, operator):
    request = queue.request(note="a\x00b")
    assert operator.get(f"interrupts/{request.id}").json()["args"]["note"] == "a\x00b"


def test_a_long_poll_answers_when_the_request_closes(console, queue, operator, monkeypatch):
    request, waiting, is_open = queue.request(), threading.Event(), interrupts._is_open
    assert operator.get(f"interrupts/{request.id}", wait=0.05).json()["status"] == "open"

    def poll():
        try:
            return operator.get(f"interrupts/{request.id}", wait=200).json()["status"]
        finally:
            connections.close_all()

    monkeypatch.setattr(interrupts, "_is_open", lambda *args: (is_open(*args), waiting.set())[0])
    with ThreadPoolExecutor(1) as thread:
        status = thread.submit(poll)
        assert waiting.wait(60)
        console.decide(request, "reject")
        assert status.result(60) == "rejected"


def test_a_request_is_moved_about_the_queue(queue, operator, supervisor):
    route = f"interrupts/{queue.request().id}"

    assert operator.post(f"{route}/claim").json()["assignee"] == "operator"
    assert operator.post(f"{route}/release").json()["assignee"] is None
    assert operator.post(f"{route}/escalate", {"note": "Unsure"}).json()["escalated"]
    assert supervisor.post(f"{route}/priority", {"priority": "low"}).json()["priority"] == "low"
    assert supervisor.post(f"{route}/assign", {"to": "nobody"}).json()["errors"][0]["field"] == "to"
    assert supervisor.post(f"{route}/assign", {"to": "Operator"}).json()["assignee"] == "operator"
    assert supervisor.post(f"{route}/notes", {"text": "Call them"}).status_code == 201
    assert [each["text"] for each in operator.get(f"{route}/notes").json()["items"]] == [
        "Call them",
        "Unsure",
    ]
    supervisor.post(f"{route}/viewing")
    assert operator.post(f"{route}/viewing").json() == {"others": ["supervisor"]}
    assert operator.get("queue", tab="mine").json()["counts"] == {
        "mine": 1,
        "unassigned": 0,
        "all": 1,
    }
    assert [each["kind"] for each in operator.get("notices").json()["items"]] == ["assigned"]
    assert operator.post("notices/read", {}).status_code == 204
    assert operator.get("notices").json()["items"] == []


def test_a_storm_is_reviewed_reassigned_and_decided_in_a_batch(
    console, queue, operator, supervisor
):
    queue.rules({"storm": "1 per 1h"})
    for _ in range(4):
        queue.refund()
    [row] = operator.get("queue").json()["items"]
    rows = operator.get(f"storms/{row['storm']}").json()["items"]
    moved = supervisor.post("batches/assign", {"items": [rows[0]["id"]], "to": "supervisor"})
    assert [each["status"] for each in moved.json()["items"]] == [200]

    ticked = [{"id": each["id"], "revision": each["revision"]} for each in rows]
    answer = operator.post("batches/decision", APPROVE | {"items": ticked})
    console.settle()
    assert ([each["status"] for each in answer.json()["items"]], len(queue.paid)) == (
        [403, 200, 200, 200],
        3,
    )


def test_keyed_batches_in_opposite_orders_do_not_deadlock(console, queue, operator, supervisor):
    rows = [{"id": str(queue.request().id)} for _ in range(6)]
    answers = queue.at_once(
        partial(operator.post, "batches/decision", APPROVE | {"items": rows}, key="a"),
        partial(supervisor.post, "batches/decision", APPROVE | {"items": rows[::-1]}, key="b"),
    )
    console.settle()
    statuses = sorted(row["status"] for answer in answers for row in answer.json()["items"])
    assert (statuses, len(queue.paid)) == ([200] * 6 + [409] * 6, 6)


def test_a_supervisor_runs_the_floor(queue, operator, supervisor):
    assert operator.post("availability", {"available": True}).json()["available"]
    queue.refund()
    assert (
        supervisor.post("pauses", {"scope": "tool", "name": "refund"}).json()["by"] == "supervisor"
    )

    seen = supervisor.get("team").json()
    assert (seen["waiting"], seen["members"][0]["load"], seen["pauses"][0]["name"]) == (
        1,
        1,
        "refund",
    )
    assert (
        supervisor.post("pauses/resume", {"scope": "tool", "name": "refund"}).json()["items"] == []
    )
    assert operator.get("breakers").json()["items"] == []


def test_a_grant_is_offered_given_listed_and_revoked(queue, operator):
    request = queue.request()
    assert operator.get(f"interrupts/{request.id}/context").json()["grant_bounds"] == {"amount": 50}
    operator.post(f"interrupts/{request.id}/decision", APPROVE | {"grant": True})
    [grant] = operator.get(f"sessions/{request.session_id}/grants").json()["items"]
    assert operator.post(f"grants/{grant['id']}/revoke").status_code == 204
    assert operator.get(f"sessions/{request.session_id}/grants").json()["items"] == []
