"""How much work routing does for a backlog that people may not decide."""

from datetime import timedelta

import pytest

from agentconsole.accounts import people
from agentconsole.core import clock
from interventions.routing import assignment, presence, router, search

LIMITED = {"approver": "args.amount <= person.limit", "storm": "1000 per 1s"}


@pytest.fixture
def checks(monkeypatch):
    """Each time that routing asks whether a person may take a request: the name and the amount."""
    made, may_take = [], router.may_take

    def counted(person, interrupt):
        made.append((person.name, int(interrupt.args["amount"])))
        return may_take(person, interrupt)

    monkeypatch.setattr(router, "may_take", counted)
    return made


@pytest.fixture
def backlog(queue):
    queue.rules(LIMITED)
    made = [queue.request(str(500 + number)) for number in range(6)]
    queue.wait(20)
    return made


def test_a_backlog_is_read_once_for_each_person(console, queue, backlog, checks):
    first = queue.on_duty("operator1", attributes={"limit": 100})
    second = queue.on_duty("operator2", attributes={"limit": 100})
    assert len(checks) == len(set(checks)) == 12
    checks.clear()

    console.decide(queue.request("5"), by=first)
    for _ in range(3):
        queue.wait(50)
        presence.seen([first.id, second.id])

    assert checks == [("operator1", 5)]


def test_someone_who_keeps_filling_up_does_not_start_again(console, queue, backlog, checks):
    small = [queue.request(str(amount)) for amount in (1, 2, 3)]
    queue.wait(20)
    queue.on_duty("operator", capacity=1, attributes={"limit": 100})
    for request in small:
        assert queue.assignee(request) == "operator"
        console.decide(request)
        queue.wait(1)

    assert [amount for _, amount in checks if amount >= 500] == list(range(500, 506))


def test_a_sweep_stops_after_a_bounded_search_and_the_next_goes_on(
    queue, backlog, checks, monkeypatch
):
    monkeypatch.setattr(search, "_MAX_CHECKS", 3)
    last = queue.request("1")
    queue.on_duty("operator", attributes={"limit": 100})
    assert len(checks) == 3
    queue.wait(1)
    assert (len(checks), queue.assignee(last)) == (6, None)
    queue.wait(1)
    assert queue.assignee(last) == "operator"


def test_a_request_that_was_passed_over_is_routed_once_the_person_changes(console, queue, backlog):
    queue.on_duty("operator", attributes={"limit": 100})
    people.update_person("operator", attributes={"limit": 500}, by=console.person("admin"))
    queue.wait(1)
    assert [queue.assignee(each) for each in backlog[:2]] == ["operator", None]


def test_a_request_that_comes_back_while_someone_is_full_is_found_later(console, queue):
    older, newer = queue.requests(2)
    assignment.claim(older.id, by=console.person("operator2"))
    queue.wait(20)
    queue.on_duty("operator1", capacity=1)
    assignment.release(older.id, by=console.person("operator2"))

    console.decide(newer, by="operator1")
    queue.wait(1)
    assert queue.assignee(older) == "operator1"


@pytest.mark.parametrize("is_there_first", [True, False])
def test_a_condition_that_reads_the_time_is_tried_again(queue, is_there_first):
    later = (clock.now() + timedelta(seconds=50)).isoformat()
    queue.rules({"approver": f"now > timestamp('{later}')"})
    if is_there_first:
        queue.on_duty("operator")
    request = queue.request()
    queue.wait(20)
    operator = queue.on_duty("operator") if not is_there_first else queue.console.person()
    assert queue.assignee(request) is None

    for _ in range(2):
        queue.wait(31)
        presence.heartbeat(operator)
    assert queue.assignee(request) == "operator"


def test_a_request_whose_routing_failed_is_tried_again(queue, monkeypatch):
    request = queue.request()
    queue.wait(20)
    with monkeypatch.context() as patch:
        patch.setattr(router, "give", lambda *args, **options: 1 / 0)
        queue.on_duty("operator")
    queue.wait(61)
    assert queue.assignee(request) == "operator"
