from functools import partial

import pytest

from interventions.inbox.queries import inbox
from interventions.models import Storm
from interventions.routing import assignment


@pytest.fixture
def rows(console):
    def sizes(tab="all"):
        found = inbox.rows(console.person(), inbox.Filters(tab=tab))
        return [row.count for row in found.items]

    return sizes


def test_the_fourth_request_in_ten_seconds_folds_them_all_into_one_row(console, queue, rows):
    requests = [queue.request() for _ in range(3)]
    queue.call("charge", card="4111", amount=1)
    assert rows() == [1, 1, 1, 1]

    queue.refund()
    assert rows() == [4, 1]
    assert len(queue.audit("storm.detected")) == 1

    console.decide(requests[1])
    assert (queue.paid, rows()) == ([50], [3, 1])


def test_the_window_slides(queue, rows):
    queue.requests(6)
    assert (rows(), Storm.objects.count()) == ([1] * 6, 0)


def test_a_rule_sets_its_own_window(queue, rows):
    queue.rules({"storm": "1 per 1h"})
    queue.refund()
    queue.wait(3000)
    queue.refund()
    assert rows() == [2]


def test_simultaneous_requests_make_one_storm(console, queue, rows):
    queue.rules({"storm": "3 per 1h"})
    console.person("service")
    queue.at_once(*[partial(queue.refund, settle=False)] * 12)
    console.settle()
    assert (rows(), Storm.objects.count()) == ([12], 1)


def test_a_critical_request_is_never_held_back(console, queue, rows):
    queue.rules(
        {
            "when": "args.amount > 100",
            "priority": "critical",
            "code": "refund",
            "storm": "1 per 1h",
        },
        {"when": "args.amount <= 100", "code": "refund", "storm": "1 per 1h"},
    )
    ordinary = [queue.request() for _ in range(4)]
    queue.on_duty("operator")
    critical = queue.request("500")
    assert (rows(), queue.assignee(critical), len(queue.notices("operator"))) == (
        [1, 4],
        "operator",
        1,
    )

    assignment.set_priority(ordinary[0].id, "critical", by=console.person("supervisor"))
    assert (rows(), queue.assignee(ordinary[0])) == ([1, 1, 3], "operator")


def test_a_storm_gives_one_delayed_digest(console, queue):
    queue.rules({"storm": "1 per 1h"})
    console.person("supervisor")
    queue.refund()
    queue.refund()
    queue.on_duty("operator")
    queue.refund()
    assert queue.notices("operator") == queue.notices("supervisor") == []

    queue.wait(30)
    queue.refund()
    queue.wait(30)
    for name in ("operator", "supervisor"):
        assert [each.text for each in queue.notices(name)] == ["3 refund requests are waiting."]


def test_the_last_few_of_a_storm_that_has_passed_are_routed(console, queue, rows):
    requests = [queue.request() for _ in range(4)]
    queue.on_duty("operator")
    queue.wait(11)
    assert rows("mine") == []

    console.decide(requests[0], "reject")
    queue.wait(1)
    assert rows("mine") == [1, 1, 1]
    assert Storm.objects.get().ended_at is not None
