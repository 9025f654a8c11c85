"""A call that stops by itself to be started again, and one that waits in place for another."""

import uuid

import pytest

from sessions.log import events


def test_a_paused_call_has_no_timeout_and_starts_again_on_its_approval(console, program):
    request = program.propose(timeout=60)
    console.decide(request, "modify", args={"order_id": "A-1", "amount": 5})
    program.start(request)

    assert program.report(request, paused=True, attempt=1).json() == {"outcome": None}
    console.advance(3600)
    assert program.status(request) == "idle"

    claim = program.start(request).json()
    assert (claim["attempt"], claim["args"]["amount"], console.requests()) == (2, 5, [])
    assert program.report(request, result="Paid.").json()["outcome"]["status"] == "ok"


def test_one_pause_gives_one_more_start(console, program):
    request = program.started()
    program.report(request, paused=True, attempt=1)
    program.start(request)

    program.report(request, paused=True, attempt=1)

    assert program.start(request).json()["interrupt"]["kind"] == "unknown_outcome"


def test_a_rule_that_was_saved_during_the_pause_stops_the_call(program, rule):
    request = program.started()
    program.report(request, paused=True)

    rule('then = "deny"\nreason = "Frozen."')

    assert program.start(request).json()["outcome"]["status"] == "denied"


def test_a_call_that_no_rule_allows_any_more_is_asked_about_with_no_modify(console, program, rule):
    rule('then = "allow"\nlimit = "1 per 24h"')
    request = program.propose()
    for _ in range(2):
        assert program.start(request).status_code == 200
        program.report(request, paused=True)

    rule('then = "ask"')
    asked = program.start(request).json()["interrupt"]

    assert (asked["kind"], asked["actions"]) == ("approval", ["approve", "reject"])
    console.decide(console.request())
    assert program.start(request).json()["attempt"] == 3


def test_a_late_pause_closes_the_unknown_outcome(console, program):
    request = program.started(timeout=60)
    console.advance(61)
    assert console.request().kind == "unknown_outcome"

    program.report(request, paused=True)
    console.advance(1)

    assert (program.start(request).json()["attempt"], console.requests()) == (2, [])


def test_a_late_pause_does_not_undo_what_a_person_settled(console, program):
    request = program.started(timeout=60)
    console.advance(61)
    console.decide(console.request(), "answer", value="Paid.")

    program.report(request, paused=True)

    assert program.start(request).json()["outcome"]["text"] == "Paid."
    assert console.events(request.session, events.CallPaused) == []


@pytest.mark.parametrize(
    ("end", "status"),
    [(lambda p, r: p.report(r, result="Paid."), "ok"), (lambda p, r: p.withdraw(r), "cancelled")],
)
def test_a_paused_call_can_end_without_another_start(program, end, status):
    request = program.started()
    program.report(request, paused=True)

    end(program, request)

    assert program.start(request).json()["outcome"]["status"] == status


def test_the_timeout_of_a_call_that_waits_in_place_counts_from_the_decision(console, program):
    outer, inner = program.started(timeout=60), program.propose(key="2")
    program.report(outer, waiting_for=str(inner.id))

    console.advance(3600)
    console.advance(30)
    console.decide(inner, "reject")
    console.advance(50)
    assert console.requests() == []

    console.advance(12)
    assert console.request().kind == "unknown_outcome"


def test_a_call_that_waits_in_place_cannot_be_claimed_again(program):
    outer, inner = program.started(), program.propose(key="2")
    program.report(outer, waiting_for=str(inner.id))

    assert program.start(outer).json()["interrupt"]["kind"] == "unknown_outcome"
    assert program.report(outer, waiting_for=str(uuid.uuid4())).status_code == 404
