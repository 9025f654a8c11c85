from urllib.parse import parse_qsl

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent
from agentconsole.providers import ScriptedModel, call
from interventions.policy import changes
from interventions.policy.rules import Rule
from sessions import actions
from tests.agents.rebates import rebates


@pytest.fixture
def api(api_as):
    return api_as("supervisor")


def behind(api, figure, **more):
    query = dict(parse_qsl(figure["cases"], keep_blank_values=True)) | more
    return sorted(
        each["summary"][16:] for each in api.get("insights/cases", **query).json()["items"]
    )


def test_the_figures_add_up_what_happened_and_link_to_it(console, decided, api):
    slow = {"name": "slow", "tool": "rebate", "when": "args.amount == 999", "then": "ask"}
    changes.save([Rule.read(slow | {"deadline": "1m", "on_timeout": "expire"})], by="test")
    decided("10", after=10)
    decided("13", after=20)
    decided("80", "modify", to="60", after=30)
    decided("90", "modify", to="50.5", after=40)
    decided("500", "reject", comment="Too much.", after=50)
    decided("600", "reject", comment="too  much", after=60)
    console.start("rebates", "999")
    console.advance(61)
    for _ in range(3):
        console.start("rebates", "hours")

    report = api.get("insights").json()
    totals = report["totals"]
    assert {name: count for name, count in totals["outcomes"].items() if count} == {
        "approved": 2,
        "modified": 2,
        "rejected": 2,
        "expired": 1,
    }
    assert (totals["requests"], totals["turns"], totals["share_without_person"]) == (7, 10, 0.3)
    assert totals["decided"] == 6
    assert 35 <= totals["median_seconds"] < 45
    assert (totals["missed_deadlines"], totals["with_deadline"]) == (1, 1)
    assert behind(api, totals, missed="true") == ["$999"]
    assert sum(bucket["requests"] for bucket in report["series"]) == 7

    usual, ruled = report["causes"]
    assert (usual["requests"], usual["approved_unchanged"], ruled["rule"]) == (6, 2, "slow")
    assert usual["waited_seconds"] >= 210
    assert len(behind(api, usual)) == 6
    [changed] = report["changed_arguments"]
    assert (changed["argument"], changed["directions"]) == ("amount", {"lowered": 2})
    assert (changed["median_change"], behind(api, changed)) == (-29.75, ["$50.5", "$60"])
    [reason] = report["rejection_reasons"]
    assert (reason["requests"], behind(api, reason)) == (2, ["$500", "$600"])
    [failure] = report["failed_after_approval"]
    assert (failure["failed"], failure["approved"], behind(api, failure)) == (1, 4, ["$13"])


def test_with_too_little_data_it_says_so(console, decided, api, client):
    client.force_login(console.person("supervisor").user)
    assert "Nothing happened in this period" in client.get("/insights").text
    decided("10")
    totals = api.get("insights").json()["totals"]
    assert totals["decided"] == 1
    assert (
        totals["median_seconds"] is totals["p95_seconds"] is totals["share_without_person"] is None
    )
    assert "Too few" in client.get("/insights").text


def test_the_period_and_the_agent_choose_the_cases(console, decided, api):
    decided("10", after=7200)
    decided("20")

    def requests(**scope):
        return api.get("insights", **scope).json()["totals"]["requests"]

    assert (requests(period="1h"), requests(period="24h"), requests(agent="other")) == (1, 2, 0)
    assert api.get("insights", since="2031-01-02", until="2031-01-01").status_code == 422
    assert api.get("insights/cases", allowable="1 +").status_code == 422


def test_a_sub_agents_request_counts_for_its_roots_turn_and_a_fork_adds_no_turn(console, api):
    script = ScriptedModel([call("rebates", task="10"), "Done."])
    session = console.start(Agent(name="front", model=script, tools=[rebates]))
    console.decide(console.request())
    console.settle(actions.fork(session.id, by=console.person("supervisor")))
    totals = api.get("insights").json()["totals"]
    assert (totals["turns"], totals["turns_without_person"]) == (1, 0)


def test_the_page_takes_as_many_queries_for_a_long_history(console, history, client):
    client.force_login(console.person("admin").user)
    client.get("/insights")
    counts = []
    for size in (90, 300):  # each is enough for suggestions to be looked for
        history([({"amount": str(n)}, n % 3 > 0) for n in range(size)])
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/insights?period=24h").context["totals"].requests == size
        counts.append(len(queries))
    assert counts[1] <= counts[0]


@pytest.mark.parametrize("role", ["operator", "service"])
def test_figures_are_for_supervisors_admins_and_auditors(api_as, role):
    refused = api_as(role)
    assert refused.get("insights").status_code == refused.get("insights/cases").status_code == 403
    assert refused.post("insights/trial", {"rules": []}).status_code == 403
    assert api_as("auditor").get("insights").status_code == 200
