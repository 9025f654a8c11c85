from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole import Agent
from agentconsole.core.problems import Conflict, Forbidden
from agentconsole.providers import ScriptedModel, call
from interventions.controls import pauses
from interventions.requests import batches
from sessions import ports
from sessions.log import events
from sessions.log.append import locked_log

SMALL = {"name": "small", "when": "args.amount <= 50", "then": "allow"}


def test_an_automatic_allow_is_on_the_timeline_and_audited_with_its_rule(console, floor):
    floor.rules(SMALL)
    session = floor.refund("20")

    assert floor.paid == [20]
    assert [each.rule for each in console.events(session, events.CallStarted)] == ["small"]
    [allowed], [executed] = floor.audit("call.allowed"), floor.audit("call.executed")
    assert (allowed["rules"], allowed["proposed_args"]["amount"]) == (["small"], "20")
    assert (executed["call_id"], executed["outcome"]) == (allowed["call_id"], "succeeded")


def test_a_denied_call_is_audited_and_nobody_is_asked(console, floor):
    floor.rules({"name": "never", "then": "deny", "reason": "Refunds are closed."})
    floor.refund()
    assert "Refunds are closed." in floor.told()
    assert (floor.paid, console.requests(), floor.audit("call.executed")) == ([], [], [])
    assert [each["rules"] for each in floor.audit("call.denied")] == [["never"]]


def test_a_rule_can_hand_the_conversation_over_in_place_of_a_call(console, floor):
    floor.rules({"then": "hand_over"})
    request = floor.request()
    assert (request.kind, request.tool) == ("hand_over", "refund")
    console.decide(request)
    assert (floor.paid, console.settle(request.session).taken_over_by) == ([], "operator")


def test_a_rule_can_answer_a_question(floor):
    floor.rules({"question": "limit", "then": "allow", "answer": 500})
    floor.call("ask_limit")
    assert floor.told() == "500"
    assert [each["value"] for each in floor.audit("question.answered")] == [500]


def test_twenty_simultaneous_refunds_cannot_slip_past_a_limit(console, floor):
    floor.rules(SMALL | {"limit": "3 per 24h"})
    console.person("service")
    floor.at_once(*[partial(floor.refund, "10", customer="ada", settle=False)] * 20)
    console.settle()
    assert len(floor.paid) == 3
    assert [each.code for each in console.requests()] == ["limit_reached"] * 17


def test_a_limit_is_for_each_customer_and_its_window_slides(console, floor):
    floor.rules(SMALL | {"limit": "1 per 1h"})
    floor.refund("1", customer="ada")
    floor.refund("2", customer="bo")
    floor.refund("3", customer="ada")
    floor.wait(3601)
    floor.refund("4", customer="ada")
    assert floor.paid == [1, 2, 4]


def test_without_a_customer_a_limit_is_for_each_session(floor):
    floor.rules(SMALL | {"limit": "1 per 1h"})
    floor.refund("2", session=floor.refund("1"))
    floor.refund("3")
    assert floor.paid == [1, 3]


def test_an_approval_does_not_count_once_the_policy_is_stricter(console, floor):
    request = floor.request()
    floor.rules({"approvals": 2})
    console.decide(request)

    again = console.request()
    assert (floor.paid, again.terms.approvals) == ([], 2)
    assert "asked again" in again.reason
    console.decide(again)
    console.decide(again, by="operator2")
    assert floor.paid == [50]


def test_an_approved_call_that_a_new_rule_denies_does_not_run(console, floor):
    request = floor.request()
    floor.rules({"then": "deny"})
    console.decide(request)
    assert floor.paid == []
    assert "denied by a newer rule" in floor.notices("operator")[0].title


def test_an_approval_outlives_an_unrelated_change_and_uses_up_no_limit(console, floor):
    request = floor.request(customer="ada")
    floor.rules(SMALL | {"limit": "1 per 1h"}, {"tool": "charge", "approvals": 2})
    console.decide(request)
    floor.refund("10", customer="ada")
    assert floor.paid == [50, 10]


def test_an_approval_is_for_one_call_of_one_session(console, floor):
    approved = console.decide(floor.request())
    other = floor.request()
    proposal = ports.Proposal(
        call_id=approved.call_id,
        tool="refund",
        effect="write",
        args=approved.args,
        schema=approved.schema,
        summary="",
        tool_version=approved.tool_version,
    )
    with locked_log(other.session_id) as log:
        assert isinstance(ports.gate().review(log, proposal, str(approved.id)), ports.Asked)


def test_holding_and_reviewing_a_read_costs_one_query_in_all(console, floor):
    floor.rules(SMALL, {"tool": "find_order", "then": "allow"})
    pauses.pause("tool", "charge", by=console.person("supervisor"))
    session = floor.call("find_order", order_id="7")
    read = ports.Proposal(
        call_id="c", tool="find_order", effect="read", args={}, schema={}, summary=""
    )
    step = [
        events.Event(1, session.created_at, each)
        for each in console.events(session)
        if each.type.startswith(("call.", "agent."))
    ]
    with locked_log(session.id) as log, CaptureQueriesContext(connection) as queries:
        assert ports.gate().hold(log, model="scripted") is None
        assert ports.gate().hold(log, tool="find_order") is None
        assert ports.gate().review(log, read, None) == ports.Allowed("rule-2")
        for listener in ports.listeners:
            if listener.__module__.split(".")[1] in ("outcomes", "controls", "queries"):
                listener(log, step)
    assert len(queries) == 1


def test_a_sub_agents_request_reaches_the_same_inbox_and_shows_its_parent(console, floor):
    task = '{"tool": "refund", "args": {"order_id": "7", "amount": "50"}}'
    model = ScriptedModel([call("support", task=task), "All done."])
    parent = console.start(Agent(name="front", model=model, tools=[floor.agent]))

    request = console.request()
    assert (request.agent, request.session.parent) == ("support", parent)
    console.decide(request)
    assert (floor.paid, console.ending(parent).text) == ([50], "All done.")


class TestUnknownOutcome:
    @pytest.fixture
    def doubt(self, console, floor):
        terms = {"skill": "billing", "approvals": 2, "approver": "facts.share < 1"}
        floor.rules(terms | {"deadline": "1m", "on_timeout": "allow"})
        floor.failures.append(TimeoutError("The bank did not answer"))
        request = floor.request()
        for name in ("operator1", "operator2"):
            console.decide(request, by=console.person(name, skills=["billing"]))
        return console.request()

    def test_its_approvers_are_told(self, floor, doubt):
        assert (doubt.kind, doubt.priority) == ("unknown_outcome", "high")
        assert "may still be running" in doubt.reason
        assert "not known whether" in floor.notices("operator1")[0].title
        assert [each["outcome"] for each in floor.audit("call.executed")] == ["unknown"]

    def test_running_it_again_takes_the_first_times_authority(self, console, floor, doubt):
        floor.rules({"then": "allow"})
        with pytest.raises(Forbidden, match="billing skill"):
            console.decide(doubt, by="supervisor")
        assert console.decide(doubt, by="operator1").is_open
        console.decide(doubt, by="operator2")
        assert floor.paid == [50, 50]

    def test_one_person_can_say_that_it_happened(self, console, floor, doubt):
        console.decide(doubt, "answer", value="Refunded, says the bank", by="operator1")
        assert (floor.paid, floor.told()) == ([50], "Refunded, says the bank")
        assert [each["outcome"] for each in floor.audit("call.executed")] == [
            "unknown",
            "succeeded",
        ]

    def test_no_stop_deadline_or_batch_settles_it(self, console, floor, doubt):
        floor.wait(3600)
        console.cancel(doubt.session)
        [result] = batches.decide_many([(doubt.id, 1)], "reject", by=console.person("operator1"))
        assert "never in a batch" in result.problem.detail
        assert floor.fresh(doubt).is_open

    def test_a_new_rule_that_denies_the_call_leaves_it_to_a_person(self, console, floor, doubt):
        floor.rules({"then": "deny"})
        console.decide(doubt, by="operator1")
        console.decide(doubt, by="operator2")
        assert (floor.paid, console.request().kind) == ([50], "unknown_outcome")
        with pytest.raises(Conflict):
            console.decide(doubt, by="operator1")
