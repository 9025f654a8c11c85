from functools import partial

import pytest

from agentconsole.core.problems import Conflict, Forbidden, Invalid
from interventions import notes
from interventions.requests import batches
from interventions.routing import assignment


def test_of_simultaneous_claims_one_wins(console, queue):
    request = queue.request()
    people = [console.person(f"operator{number}") for number in range(5)]
    answers = queue.at_once(*(partial(assignment.claim, request.id, by=each) for each in people))
    refused = [each.extra["assignee"] for each in answers if isinstance(each, Conflict)]
    assert refused == [queue.assignee(request)] * 4


def test_a_released_request_is_not_routed_straight_back(console, queue):
    first = queue.on_duty("operator1")
    request = queue.request()
    with pytest.raises(Forbidden, match="assigned to operator1"):
        assignment.release(request.id, by=console.person("operator2"))

    assignment.release(request.id, by=first, note="I know this customer")
    queue.wait(1)
    assert queue.assignee(request) is None
    queue.on_duty("operator2")
    assert queue.assignee(request) == "operator2"


def test_escalating_takes_a_note_and_reaches_a_supervisor(queue):
    operator = queue.on_duty("operator")
    request = queue.request()
    queue.on_duty("supervisor")
    with pytest.raises(Invalid, match="note: Say why"):
        assignment.escalate(request.id, by=operator, note=" ")

    escalated = assignment.escalate(request.id, by=operator, note="Looks like fraud")

    assert (escalated.assignee.name, escalated.priority) == ("supervisor", "high")
    [notice] = queue.notices("supervisor")
    assert (notice.title, notice.text.splitlines()[1]) == (
        "Escalated by operator",
        "Looks like fraud",
    )
    assert queue.audit("interrupt.escalated")[0]["comment"] == "Looks like fraud"


def test_an_escalated_request_waits_for_a_supervisor_rather_than_go_to_an_operator(queue):
    operator = queue.on_duty("operator1")
    request = queue.request()
    queue.on_duty("operator2")
    assignment.escalate(request.id, by=operator, note="Unsure")
    queue.wait(1)
    assert queue.assignee(request) is None
    queue.on_duty("supervisor")
    assert queue.assignee(request) == "supervisor"


def test_a_supervisor_reassigns_with_a_note_even_to_someone_who_is_away(console, queue):
    operator = queue.on_duty("operator1")
    request, away = queue.request(), console.person("operator2")
    with pytest.raises(Forbidden, match="may not run the queue"):
        assignment.assign(request.id, to=away, by=operator)

    assignment.assign(request.id, to=away, by=console.person("supervisor"), note="Your customer")
    queue.wait(5)

    assert queue.assignee(request) == "operator2"
    [entry] = queue.audit("interrupt.reassigned")
    assert (entry["from"], entry["to"], entry["comment"]) == (
        "operator1",
        "operator2",
        "Your customer",
    )
    assert (len(queue.notices("operator1")), len(queue.notices("operator2"))) == (0, 1)


def test_reassigning_many_moves_those_it_can_and_names_the_rest(console, queue):
    queue.rules({"when": "args.amount > 100", "skill": "fraud"})
    movable, skilled, closed = queue.request("1"), queue.request("500"), queue.request("2")
    console.decide(closed)
    move = partial(batches.assign_many, by=console.person("supervisor"))

    results = move([movable.id, skilled.id, closed.id, "junk"], to=console.person())

    assert [each.problem and each.problem.status for each in results] == [None, 422, 409, 404]
    assert queue.assignee(movable) == "operator"
    move([movable.id], to=None)
    assert queue.assignee(movable) is None


def test_only_a_supervisor_changes_the_priority(console, queue):
    request = queue.request()
    with pytest.raises(Forbidden):
        assignment.set_priority(request.id, "low", by=console.person())
    with pytest.raises(Invalid, match="priority: Must be one of"):
        assignment.set_priority(request.id, "urgent", by=console.person("supervisor"))
    assignment.set_priority(request.id, "low", by=console.person("supervisor"))
    [entry] = queue.audit("interrupt.reprioritized")
    assert (queue.fresh(request).priority, entry["from"], entry["to"]) == ("low", "normal", "low")


def test_no_note_reaches_the_model_or_the_sessions_log(console, queue):
    request, operator = queue.request(), console.person()
    notes.add_note(request.id, "PRIVATE one", by=operator)
    assignment.escalate(request.id, by=operator, note="PRIVATE two")
    assignment.assign(
        request.id, to=operator, by=console.person("supervisor"), note="PRIVATE three"
    )
    console.decide(request, "reject", comment="For the agent")

    assert len(notes.notes_of(request, by=console.person("auditor"))) == 3
    assert "For the agent" in queue.told()
    assert "PRIVATE" not in repr([queue.model.requests, console.events(request.session)])
