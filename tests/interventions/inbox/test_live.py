"""What open pages are sent, and what that costs."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from interventions.inbox.live.hub import MAX_UNREAD, Watcher
from interventions.inbox.live.listings import View
from interventions.inbox.live.queue_snapshot import QueueSnapshot, Subscription
from interventions.inbox.queries.inbox import Filters
from interventions.routing import assignment
from tests.harness.desk import ask, coupon, refund


@pytest.fixture(autouse=True)
def no_periodic_reads(monkeypatch):
    """Time stands still, so that only a push makes the snapshot look again."""
    for module in ("queue_snapshot", "listings"):
        monkeypatch.setattr(f"interventions.inbox.live.{module}.monotonic", lambda: 0)


def watchers(snapshot, people, tab):
    views = [View(Filters(tab=tab), 50, each.name if tab == "mine" else None) for each in people]
    return [Watcher(Subscription(*each), snapshot) for each in zip(people, views, strict=True)]


def queue_of(page):
    return json.loads(page.frame())["queue"]


def push(snapshot, open_pages, *requests, assignee=None):
    changed = [{"id": str(each.id), "assignee": assignee} for each in requests]
    hint = {"topics": ["requests"], "requests": changed}
    with CaptureQueriesContext(connection) as queries:
        snapshot.update([each.subscription for each in open_pages], [hint])
    return len(queries)


def test_a_change_costs_the_same_queries_for_two_pages_or_forty(console, propose):
    costs = []
    for count, call in [(1, refund()), (20, coupon("a"))]:
        snapshot, people = QueueSnapshot(), [console.person(f"operator{n}") for n in range(count)]
        pages = watchers(snapshot, people, "all") + watchers(snapshot, people, "mine")
        push(snapshot, pages)
        request = propose(call)
        assignment.claim(request.id, by=people[0])
        costs.append(push(snapshot, pages, request, assignee="operator0"))
        shown = [str(request.id) in queue_of(each)["order"] for each in pages]
        assert shown == [True] * (count + 1) + [False] * (count - 1)
    assert costs[0] == costs[1]


def test_a_row_is_sent_once_and_a_page_that_fell_behind_gets_the_whole_list(console, propose):
    snapshot = QueueSnapshot()
    prompt, slow = pages = watchers(snapshot, [console.person()] * 2, "all")
    requests = []
    for call in (refund(), coupon("a"), coupon("b")):
        requests.append(propose(call))
        push(snapshot, pages, requests[-1])
        assert list(queue_of(prompt)["rows"]) == [str(requests[-1].id)]
        if len(requests) == 1:
            slow.frame()
    assert len(queue_of(slow)["rows"]) == 3
    push(snapshot, pages)
    assert prompt.frame() is None


def test_a_frozen_tab_is_sent_nothing_more_until_it_catches_up(console):
    (page,) = watchers(QueueSnapshot(), [console.person()], "all")
    frames = []
    for number in range(MAX_UNREAD + 2):
        page.topics.add(f"topic-{number}")
        frames.append(page.frame())
    assert frames.index(None) == MAX_UNREAD
    page.acknowledge(MAX_UNREAD)
    assert len(json.loads(page.frame())["topics"]) == 2


def test_the_socket_ignores_nonsense_and_follows_what_it_is_told_to_watch(desk):
    with desk.socket("/ws/console", "audrey") as socket:
        for nonsense in ("[", '{"watch": {"request": 7}}', '{"read": "x"}', b"\xff"):
            socket.send(nonsense)
        socket.send(json.dumps({"watch": {"queue": "?customer=watched&q=%00&q="}}))
        request = ask(desk, refund(), customer="watched")
        frames = (json.loads(socket.recv(60)) for _ in range(60))
        assert any(each.get("queue", {}).get("order") == [request["id"]] for each in frames)
    desk.decide(request, "reject")
