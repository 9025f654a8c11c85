import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent
from agentconsole.core.problems import Forbidden
from agentconsole.providers import ScriptedModel
from agentconsole.sdk.model import ModelError
from interventions.controls import pauses
from interventions.inbox.queries import board, inbox, related
from interventions.models import Interrupt
from interventions.routing import assignment, presence
from sessions import actions


@pytest.fixture
def amounts(console):
    def listed(**filters):
        rows = inbox.rows(console.person(), inbox.Filters(**filters))
        return [int(row.interrupt.args["amount"]) for row in rows.items]

    return listed


def test_the_order_is_priority_then_deadline_then_age(queue, amounts):
    queue.rules(
        {"when": "args.amount == 1", "priority": "low", "deadline": "1m"},
        {"when": "args.amount == 3", "deadline": "2h"},
        {"when": "args.amount == 4", "deadline": "1h"},
        {"when": "args.amount == 5", "priority": "high"},
    )
    for amount in (1, 2, 3, 4, 5, 6):
        queue.refund(amount)
    assert amounts() == [5, 4, 3, 2, 6, 1]


def test_tabs_filters_and_search_narrow_the_queue(console, queue, amounts):
    mine = queue.request(1, customer="émile", order_id="订单-100%")
    queue.refund(2, customer="bo")
    queue.call("charge", card="4111", amount=3)
    assignment.claim(mine.id, by=console.person())

    assert inbox.counts(console.person()) == inbox.Counts(mine=1, unassigned=2, all=3)
    assert (amounts(tab="mine"), amounts(tab="unassigned")) == ([1], [2, 3])
    assert (amounts(customer="bo"), amounts(tool="charge")) == ([2], [3])
    assert amounts(search="ÉMILE refund") == amounts(search="订单") == amounts(search="%") == [1]
    assert amounts(search="4111 charge") == amounts(search="\x00") == amounts(priority="x") == []
    with pytest.raises(Forbidden):
        inbox.rows(console.person("service"), inbox.Filters())


def test_the_history_has_closed_requests_the_latest_first(console, queue):
    first, second, _ = queue.requests(3)
    console.decide(second)
    console.decide(first, "reject", by="operator2")
    assert list(inbox.history(console.person(), inbox.Filters())) == [first, second]
    assert list(inbox.history(console.person(), inbox.Filters(tab="mine"))) == [second]


def test_a_request_shows_that_customers_other_requests(console, queue):
    earlier, _, latest = (queue.request(customer=name) for name in ("ada", "bo", "ada"))
    assert related.same_customer(latest, by=console.person()) == [earlier]
    assert related.same_customer(queue.request(), by=console.person()) == []


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"action": "approve"}, (True, True)),
        ({"action": "modify", "args": {"amount": "20"}}, (True, False)),
        ({"action": "reject"}, None),
    ],
)
def test_a_request_in_a_fork_warns_of_the_originals_write(console, queue, decision, expected):
    original = queue.request()
    fork = actions.fork(original.session_id, by=console.person("supervisor"), at=1)
    again = console.request(console.settle(fork))
    assert related.earlier_write(again, by=console.person()) is None

    console.decide(original, **decision)

    found = related.earlier_write(again, by=console.person())
    assert (found and (found.certain, found.same_args)) == expected
    assert queue.fresh(again).is_open


def test_the_board_shows_people_waits_deadlines_failures_and_pauses(console, queue):
    queue.rules({"when": "args.amount > 100", "deadline": "5m"})
    supervisor = console.person("supervisor")
    queue.on_duty("operator1", capacity=1)
    presence.heartbeat(console.person("operator2"))
    oldest, urgent, decided = queue.request(1), queue.request(500), queue.request(2)
    queue.wait(30)
    console.decide(decided, by=supervisor)
    failed = console.start(Agent(name="broken", model=ScriptedModel([ModelError("Refused")])))
    pauses.pause("tool", "charge", by=supervisor)

    seen = board.board(supervisor)

    assert [(each.person.name, each.state, each.load) for each in seen.members] == [
        ("operator1", "busy", 1),
        ("operator2", "away", 0),
        ("supervisor", "offline", 0),
    ]
    assert (seen.oldest, seen.at_risk, seen.failed) == ([oldest, urgent], [urgent], [failed])
    assert (seen.decisions_timed, seen.median_decision.total_seconds() >= 30) == (1, True)
    assert [bar.others for bar in seen.arrivals] == [0] * 11 + [3]
    assert [each.name for each in seen.pauses] == ["charge"]
    with pytest.raises(Forbidden):
        board.board(console.person("operator1"))


def test_the_number_of_queries_and_rows_does_not_grow_with_the_queue(console, queue):
    supervisor = queue.on_duty("supervisor")
    queue.rules({"storm": "1 per 1h"})
    session, _, _ = (queue.refund() for _ in range(3))

    def look():
        with CaptureQueriesContext(connection) as queries:
            seen = board.board(supervisor)
            names = [
                row.interrupt.assignee and row.interrupt.assignee.name
                for row in seen.requests.items
            ]
        return len(queries), len(names), seen.counts.all

    look()  # the first also reads their teams
    few, _, _ = look()
    Interrupt.objects.bulk_create(
        Interrupt(session=session, kind="approval", assignee=supervisor) for _ in range(1100)
    )
    assert look() == (few, 50, inbox.MAX_COUNTED)


def test_a_search_reaches_a_storm_however_many_came_before_it(console, queue, monkeypatch):
    monkeypatch.setattr(inbox, "_MAX_STORMS", 1)
    queue.rules({"storm": "1 per 1h"}, {"tool": "charge", "storm": "1 per 1h"})
    for _ in range(2):
        queue.refund()
    for _ in range(2):
        queue.call("charge", card="4111", amount=1)
    [row] = inbox.rows(console.person(), inbox.Filters(search="charge")).items
    assert (row.storm.tool, row.count) == ("charge", 2)
