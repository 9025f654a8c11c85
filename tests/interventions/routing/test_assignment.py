from functools import partial

import pytest

from agentconsole.core.problems import Conflict, Forbidden, Invalid
from interventions import notes
from interventions.requests import batches
from interventions.routing import assignment


def test_of_simultaneous_claims_one_wins(console, floor):
    request = floor.request()
    people = [console.person(f"operator{number}") for number in range(5)]
    answers = floor.at_once(*(partial(assignment.claim, request.id, by=each) for each in people))
    refused = [each.extra["assignee"] for each in answers if isinstance(each, Conflict)]
    assert refused == [floor.assignee(request)] * 4


def test_a_released_request_is_not_routed_straight_back(console, floor):
    first = floor.on_duty("operator1")
    request = floor.request()
    with pytest.raises(Forbidden, match="assigned to operator1"):
        assignment.release(request.id, by=console.person("operator2"))

    assignment.release(request.id, by=first, note="I know this customer")
    floor.wait(1)
    assert floor.assignee(request) is None
    floor.on_duty("operator2")
    assert floor.assignee(request) == "operator2"


def test_escalating_takes_a_note_and_reaches_a_supervisor(floor):
    operator = floor.on_duty("operator")
    request = floor.request()
    floor.on_duty("supervisor")
    with pytest.raises(Invalid, match="note: Say why"):
        assignment.escalate(request.id, by=operator, note=" ")

    escalated = assignment.escalate(request.id, by=operator, note="Looks like fraud")

    assert (escalated.assignee.name, escalated.priority) == ("supervisor", "high")
    [notice] = floor.notices("supervisor")
    assert (notice.title, notice.text.splitlines()[1]) == (
        "Escalated by operator",
        "Looks like fraud",
    )
    assert floor.audit("interrupt.escalated")[0]["comment"] == "Looks like fraud"


def test_an_escalated_request_waits_for_a_supervisor_rather_than_go_to_an_operator(floor):
    operator = floor.on_duty("operator1")
    request = floor.request()
    floor.on_duty("operator2")
    assignment.escalate(request.id, by=operator, note="Unsure")
    floor.wait(1)
    assert floor.assignee(request) is None
    floor.on_duty("supervisor")
    assert floor.assignee(request) == "supervisor"


def test_a_supervisor_reassigns_with_a_note_even_to_someone_who_is_away(console, floor):
    operator = floor.on_duty("operator1")
    request, away = floor.request(), console.person("operator2")
    with pytest.raises(Forbidden, match="may not run the queue"):
        assignment.assign(request.id, to=away, by=operator)

    assignment.assign(request.id, to=away, by=console.person("supervisor"), note="Your customer")
    floor.wait(5)

    assert floor.assignee(request) == "operator2"
    [entry] = floor.audit("interrupt.reassigned")
    assert (entry["from"], entry["to"], entry["comment"]) == (
        "operator1",
        "operator2",
        "Your customer",
    )
    assert (len(floor.notices("operator1")), len(floor.notices("operator2"))) == (0, 1)


def test_reassigning_many_moves_those_it_can_and_names_the_rest(console, floor):
    floor.rules({"when": "args.amount > 100", "skill": "fraud"})
    movable, skilled, closed = floor.request("1"), floor.request("500"), floor.request("2")
    console.decide(closed)
    move = partial(batches.assign_many, by=console.person("supervisor"))

    results = move([movable.id, skilled.id, closed.id, "junk"], to=console.person())

    assert [each.problem and each.problem.status for each in results] == [None, 422, 409, 404]
    assert floor.assignee(movable) == "operator"
    move([movable.id], to=None)
    assert floor.assignee(movable) is None


def test_only_a_supervisor_changes_the_priority(console, floor):
    request = floor.request()
    with pytest.raises(Forbidden):
        assignment.set_priority(request.id, "low", by=console.person())
    with pytest.raises(Invalid, match="priority: Must be one of"):
        assignment.set_priority(request.id, "urgent", by=console.person("supervisor"))
    assignment.set_priority(request.id, "low", by=console.person("supervisor"))
    [entry] = floor.audit("interrupt.reprioritized")
    assert (floor.fresh(request).priority, entry["from"], entry["to"]) == ("low", "normal", "low")


def test_no_note_reaches_the_model_or_the_sessions_log(console, floor):
    request, operator = floor.request(), console.person()
    notes.add_note(request.id, "PRIVATE one", by=operator)
    assignment.escalate(request.id, by=operator, note="PRIVATE two")
    assignment.assign(
        request.id, to=operator, by=console.person("supervisor"), note="PRIVATE three"
    )
    console.decide(request, "reject", comment="For the agent")

    assert len(notes.notes_of(request, by=console.person("auditor"))) == 3
    assert "For the agent" in floor.told()
    assert "PRIVATE" not in repr([floor.model.requests, console.events(request.session)])
