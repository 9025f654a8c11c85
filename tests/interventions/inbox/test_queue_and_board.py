import json
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent, ToolError
from agentconsole.core import clock
from agentconsole.providers import ScriptedModel
from agentconsole.sdk.context import Customer
from agentconsole.sdk.model import ModelError
from interventions.models import Breaker, Interrupt, Pause, Storm
from interventions.routing import assignment
from tests.agents.desk import clerk
from tests.harness.desk import coupon, orders, refund


def listed(client, url):
    return re.findall(r'<li data-key="([^"]+)"', client.get(url).text)


def test_tabs_search_and_filters_come_from_the_url(console, propose, as_person):
    mine = propose(refund(), customer=Customer("c1", "王芳"))
    other = propose(coupon("Ünal"), customer=Customer("c2"))
    assignment.claim(mine.id, by=console.person())
    found = {
        "tab=mine": [mine],
        "tab=unassigned": [other],
        "q=王芳": [mine],
        "q=üNAL": [other],
        "customer=c2&tool=issue_coupon": [other],
        "priority=critical": [],
        "tab=x&priority=%00&show=-1&storm=²&kind=": [mine, other],
    }
    for query, requests in found.items():
        assert listed(as_person(), f"/inbox?{query}") == [str(each.id) for each in requests], query


def test_the_history_holds_what_was_decided(console, propose, as_person):
    console.decide(propose(refund("1")), "reject", by="operator2")
    propose(refund("2"))
    history = as_person().get("/inbox/history").text
    assert "Refund $1" in history
    assert "Refund $2" not in history
    assert "Refund $1" not in as_person().get("/inbox/history?tab=mine").text


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [(ToolError("Declined"), "Approved, but failed"), (OSError(), "Approved, outcome unknown")],
)
def test_the_history_tells_of_an_approved_call_that_failed(
    console, queue, as_person, failure, outcome
):
    queue.failures.append(failure)
    console.decide(queue.request())
    history = as_person().get("/inbox/history").text
    assert outcome in history
    assert "badge--ok" not in history


@pytest.mark.parametrize("url", ["/inbox", "/inbox/history", "/team", "/inbox/storms/{storm}"])
def test_a_page_s_queries_do_not_grow_with_the_queue(console, as_person, url):
    def queries_after(count):
        console.start(clerk, orders(*(coupon(f"n{n}") for n in range(count))))
        for request in console.requests()[:2]:
            console.decide(request)
        client, path = as_person("supervisor"), url.format(storm=Storm.objects.get().id)
        client.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        return len(queries)

    assert queries_after(6) == queries_after(12)


def test_a_batch_decides_only_the_rows_that_were_sent(console, as_person):
    console.start(clerk, orders(*(coupon(f"n{n}") for n in range(6))))
    first, taken, stale, *rest = console.requests()
    console.decide(taken, "reject", by="operator2")
    rows = [f"{first.id}:1", f"{taken.id}:1", f"{stale.id}:2"]
    answer = as_person().post("/inbox/batch", {"action": "approve", "row": rows})
    said = json.loads(answer["HX-Trigger"])["decided"]["message"]
    assert said.startswith(f"Approved 1 of 3. “{taken.summary}”: operator2 has already rejected")
    assert f"“{stale.summary}”: You saw revision 2" in said
    assert console.requests() == [stale, *rest]
    assert as_person().post("/inbox/batch", {"action": "approve", "row": "x"}).status_code == 422


def test_a_storm_s_row_is_reassigned_as_a_whole(console, as_person):
    console.start(clerk, orders(*(coupon(f"n{n}") for n in range(6))))
    operator = console.person()
    ticked = {"request": f"storm-{Storm.objects.get().id}", "to": "operator"}
    as_person("supervisor").post("/team/reassign", ticked)
    assert Interrupt.objects.filter(assignee=operator).count() == 6


def test_a_supervisor_pauses_and_resumes_from_the_board(as_person):
    client, tool = as_person("supervisor"), {"scope": "tool", "name": "issue_refund"}
    client.post("/team/pause", tool | {"note": "The bank is down.", "anyway": "on"})
    assert "supervisor paused the tool issue_refund." in client.get("/team").text
    client.post("/team/resume", tool)
    assert not Pause.objects.exists()


def test_a_supervisor_changes_skills_and_capacity(console, as_person):
    console.person()
    client, typed = as_person("supervisor"), {"name": "operator", "skills": " billing,orders , "}
    assert client.post("/team/member", typed | {"capacity": "many"}).status_code == 422
    client.post("/team/member", typed | {"capacity": " 8 "})
    assert (console.person().skills, console.person().capacity) == (["billing", "orders"], 8)


def test_the_board_shows_failed_turns_and_open_breakers(console, as_person):
    console.start(Agent(name="broken", model=ScriptedModel([ModelError("No.")])), "Where is it?")
    soon = clock.now() + timedelta(seconds=5)
    Breaker.objects.create(scope="tool", name="ship", opened_at=clock.now(), retry_at=soon)
    board = as_person("auditor").get("/team").text
    assert "Where is it?" in board
    assert "The tool ship keeps failing" in board
    assert 'hx-post="/team' not in board
