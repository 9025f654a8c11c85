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


def test_an_automatic_allow_is_on_the_timeline_and_audited_with_its_rule(console, queue):
    queue.rules(SMALL)
    session = queue.refund("20")

    assert queue.paid == [20]
    assert [each.rule for each in console.events(session, events.CallStarted)] == ["small"]
    [allowed], [executed] = queue.audit("call.allowed"), queue.audit("call.executed")
    assert (allowed["rules"], allowed["proposed_args"]["amount"]) == (["small"], "20")
    assert (executed["call_id"], executed["outcome"]) == (allowed["call_id"], "succeeded")


def test_a_denied_call_is_audited_and_nobody_is_asked(console, queue):
    queue.rules({"name": "never", "then": "deny", "reason": "Refunds are closed."})
    queue.refund()
    assert "Refunds are closed." in queue.told()
    assert (queue.paid, console.requests(), queue.audit("call.executed")) == ([], [], [])
    assert [each["rules"] for each in queue.audit("call.denied")] == [["never"]]


def test_a_rule_can_hand_the_conversation_over_in_place_of_a_call(console, queue):
    queue.rules({"then": "hand_over"})
    request = queue.request()
    assert (request.kind, request.tool) == ("hand_over", "refund")
    console.decide(request)
    assert (queue.paid, console.settle(request.session).taken_over_by) == ([], "operator")


def test_a_rule_can_answer_a_question(queue):
    queue.rules({"question": "limit", "then": "allow", "answer": 500})
    queue.call("ask_limit")
    assert queue.told() == "500"
    assert [each["value"] for each in queue.audit("question.answered")] == [500]


def test_twenty_simultaneous_refunds_cannot_slip_past_a_limit(console, queue):
    queue.rules(SMALL | {"limit": "3 per 24h"})
    console.person("service")
    queue.at_once(*[partial(queue.refund, "10", customer="ada", settle=False)] * 20)
    console.settle()
    assert len(queue.paid) == 3
    assert [each.code for each in console.requests()] == ["limit_reached"] * 17


def test_a_limit_is_for_each_customer_and_its_window_slides(console, queue):
    queue.rules(SMALL | {"limit": "1 per 1h"})
    queue.refund("1", customer="ada")
    queue.refund("2", customer="bo")
    queue.refund("3", customer="ada")
    queue.wait(3601)
    queue.refund("4", customer="ada")
    assert queue.paid == [1, 2, 4]


def test_without_a_customer_a_limit_is_for_each_session(queue):
    queue.rules(SMALL | {"limit": "1 per 1h"})
    queue.refund("2", session=queue.refund("1"))
    queue.refund("3")
    assert queue.paid == [1, 3]


def test_an_approval_does_not_count_once_the_policy_is_stricter(console, queue):
    request = queue.request()
    queue.rules({"approvals": 2})
    console.decide(request)

    again = console.request()
    assert (queue.paid, again.terms.approvals) == ([], 2)
    assert "asked again" in again.reason
    console.decide(again)
    console.decide(again, by="operator2")
    assert queue.paid == [50]


def test_an_approved_call_that_a_new_rule_denies_does_not_run(console, queue):
    request = queue.request()
    queue.rules({"then": "deny"})
    console.decide(request)
    assert queue.paid == []
    assert "denied by a newer rule" in queue.notices("operator")[0].title


def test_an_approval_outlives_an_unrelated_change_and_uses_up_no_limit(console, queue):
    request = queue.request(customer="ada")
    queue.rules(SMALL | {"limit": "1 per 1h"}, {"tool": "charge", "approvals": 2})
    console.decide(request)
    queue.refund("10", customer="ada")
    assert queue.paid == [50, 10]


def test_an_approval_is_for_one_call_of_one_session(console, queue):
    approved = console.decide(queue.request())
    other = queue.request()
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


def test_holding_and_reviewing_a_read_costs_one_query_in_all(console, queue):
    queue.rules(SMALL, {"tool": "find_order", "then": "allow"})
    pauses.pause("tool", "charge", by=console.person("supervisor"))
    session = queue.call("find_order", order_id="7")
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


def test_a_sub_agents_request_reaches_the_same_inbox_and_shows_its_parent(console, queue):
    task = '{"tool": "refund", "args": {"order_id": "7", "amount": "50"}}'
    model = ScriptedModel([call("support", task=task), "All done."])
    parent = console.start(Agent(name="front", model=model, tools=[queue.agent]))

    request = console.request()
    assert (request.agent, request.session.parent) == ("support", parent)
    console.decide(request)
    assert (queue.paid, console.ending(parent).text) == ([50], "All done.")


class TestUnknownOutcome:
    @pytest.fixture
    def doubt(self, console, queue):
        terms = {"skill": "billing", "approvals": 2, "approver": "facts.share < 1"}
        queue.rules(terms | {"deadline": "1m", "on_timeout": "allow"})
        queue.failures.append(TimeoutError("The bank did not answer"))
        request = queue.request()
        for name in ("operator1", "operator2"):
            console.decide(request, by=console.person(name, skills=["billing"]))
        return console.request()

    def test_its_approvers_are_told(self, queue, doubt):
        assert (doubt.kind, doubt.priority) == ("unknown_outcome", "high")
        assert "may still be running" in doubt.reason
        assert "not known whether" in queue.notices("operator1")[0].title
        assert [each["outcome"] for each in queue.audit("call.executed")] == ["unknown"]

    def test_running_it_again_takes_the_first_times_authority(self, console, queue, doubt):
        queue.rules({"then": "allow"})
        with pytest.raises(Forbidden, match="billing skill"):
            console.decide(doubt, by="supervisor")
        assert console.decide(doubt, by="operator1").is_open
        console.decide(doubt, by="operator2")
        assert queue.paid == [50, 50]

    def test_one_person_can_say_that_it_happened(self, console, queue, doubt):
        console.decide(doubt, "answer", value="Refunded, says the bank", by="operator1")
        assert (queue.paid, queue.told()) == ([50], "Refunded, says the bank")
        assert [each["outcome"] for each in queue.audit("call.executed")] == [
            "unknown",
            "succeeded",
        ]

    def test_no_stop_deadline_or_batch_settles_it(self, console, queue, doubt):
        queue.wait(3600)
        console.cancel(doubt.session)
        [result] = batches.decide_many([(doubt.id, 1)], "reject", by=console.person("operator1"))
        assert "never in a batch" in result.problem.detail
        assert queue.fresh(doubt).is_open

    def test_a_new_rule_that_denies_the_call_leaves_it_to_a_person(self, console, queue, doubt):
        queue.rules({"then": "deny"})
        console.decide(doubt, by="operator1")
        console.decide(doubt, by="operator2")
        assert (queue.paid, console.request().kind) == ([50], "unknown_outcome")
        with pytest.raises(Conflict):
            console.decide(doubt, by="operator1")
