"""An allow rule with `second_opinion = true`."""

import itertools
import json
import re
import threading

import pytest
from pydantic import Field

from agentconsole import Agent, Context, OutsideAgent, tool, workflow
from agentconsole.audit.models import Entry
from agentconsole.core import jobs
from agentconsole.providers import ModelError, ScriptedModel, call
from interventions.controls import pauses
from interventions.policy import cautions, files, store
from interventions.quality.second_opinion.job import SECOND_OPINION
from interventions.quality.second_opinion.models import Opinion
from sessions import registry
from sessions.log.events import CallPaused
from tests.harness.opinions import answer
from tests.harness.programs import wait_until

CHECKED = {"name": "checked", "then": "allow", "when": "args.amount <= 100", "second_opinion": True}
LEAD = "The rule checked allows this only if a second opinion agrees."
LONGEST_WAIT = 2 * SECOND_OPINION.lease.total_seconds()


@pytest.fixture(autouse=True)
def rule(queue):
    queue.rules(CHECKED)


def test_the_call_waits_for_agreement_and_then_runs_unasked(queue, second, visitors):
    session = queue.refund(40)
    assert (queue.paid, queue.console.requests(), queue.audit("call.allowed")) == ([], [], [])
    assert "second opinion" in session.held_for

    second.says("approve", "It is the amount that they asked for.")

    assert (queue.paid, queue.told(), queue.console.requests()) == ([40], "Refunded 40", [])
    (entry,) = queue.audit("call.allowed")
    said = {"model": "second", "reason": "It is the amount that they asked for."}
    assert (entry["rules"], entry["second_opinion"]) == (["checked"], said)
    page = visitors.browser("admin").get(f"/audit/{Entry.objects.get(action='call.allowed').seq}")
    assert said["reason"] in page.text


@pytest.mark.parametrize(
    ("reply", "why", "shown"),
    [
        (answer("reject", "Wrong order."), "It objects.", ["would reject this: Wrong order."]),
        (answer("unsure", "No amount."), "It is unsure.", ["is unsure: No amount."]),
        ("approve", "Its answer could not be read.", []),
        (ModelError("It is down."), "Its model gave no answer.", []),
    ],
)
def test_anything_but_agreement_asks_a_person(queue, second, reply, why, shown):
    queue.refund(40)

    second.replies(reply)

    request = queue.console.request()
    assert (request.code, request.reason, queue.paid) == ("second_opinion", f"{LEAD} {why}", [])
    checks = [each.text for each in request.context.checks if each.is_second_opinion]
    assert checks == [f"A second opinion {each}" for each in shown]
    queue.console.decide(request)
    assert (queue.paid, len(second.model.requests), queue.audit("call.allowed")) == ([40], 1, [])


def test_an_agent_with_no_second_model_asks_at_once(queue):
    assert queue.request(40).reason == f"{LEAD} The agent support has no second model."
    (caution,) = cautions.about(store.current().rules)
    assert re.search("always asks for .*support", caution.message)


def test_an_approval_that_comes_after_the_wait_allows_nothing(queue, second, monkeypatch):
    queue.refund(40)
    with monkeypatch.context() as stalled:
        stalled.setattr(jobs.queue, "next_lane", lambda *_: None)
        queue.wait(LONGEST_WAIT)
    request = queue.console.request()

    second.says("approve")

    assert (request.reason, queue.paid) == (f"{LEAD} It did not answer in time.", [])
    assert (queue.fresh(request).is_open, Opinion.objects.get().verdict) == (True, "approve")


def test_the_wait_outlasts_a_worker_that_dies_while_it_asks(queue, second):
    queue.refund(40)
    jobs.claim(SECOND_OPINION, jobs.queue.next_lane(SECOND_OPINION))

    queue.wait(SECOND_OPINION.lease.total_seconds())

    assert (queue.paid, queue.console.requests()) == ([40], [])


def test_agreement_gets_no_more_than_the_policy_allows_by_then(queue, second):
    too_large = queue.request(500)
    second.says("approve")
    assert queue.fresh(too_large).is_open

    queue.refund(40)
    queue.rules(CHECKED | {"when": "args.amount <= 10"})
    second.says("approve")

    assert (len(queue.console.requests()), queue.paid) == (2, [])


def test_a_rule_that_needs_no_opinion_is_used_first_and_a_read_needs_none(queue, second):
    plain = {"name": "tiny", "then": "allow", "when": "args.amount <= 5", "limit": "1 per 1h"}
    queue.rules(CHECKED, plain, CHECKED | {"name": "reads", "tool": "find_order", "when": None})

    queue.refund(5)
    queue.call("find_order", order_id="7")

    assert (queue.paid, queue.told(), Opinion.objects.count()) == ([5], "Found", 0)


@pytest.mark.parametrize(
    ("bound", "code"),
    [
        ({"limit": "2 per 1h"}, "limit_reached"),
        ({"budget": {"sum": "args.amount", "max": 80, "per": "1h"}}, "budget_reached"),
    ],
)
def test_only_calls_that_it_agrees_to_use_a_limit_or_a_budget(queue, second, bound, code):
    queue.rules(CHECKED | bound)
    queue.refund(40, customer="ann")
    second.says("reject")
    for _ in range(3):
        queue.refund(40, customer="ann")

    second.says("approve")

    codes = [each.code for each in queue.console.requests()]
    assert (queue.paid, codes) == ([40, 40], ["second_opinion", code])


@pytest.mark.parametrize(("scope", "name"), [("tool", "refund"), ("allow_rules", "")])
def test_a_pause_that_begins_during_the_wait_stops_the_call(queue, second, scope, name):
    queue.refund(40)
    pauses.pause(scope, name, by=queue.console.person("admin"))

    second.says("approve")

    assert (queue.paid, len(queue.console.requests())) == ([], int(scope == "allow_rules"))


def test_a_message_during_the_wait_asks_a_person(queue, second):
    session = queue.refund(40)
    queue.console.send(session, "Wait, not that one!", by=queue.console.person("service"))

    second.says("approve")

    assert (queue.console.request().code, queue.paid) == ("unread_message", [])


def test_a_stop_during_the_wait_ends_the_call(queue, second):
    session = queue.console.cancel(queue.refund(40))

    second.says("approve")

    assert ([each.outcome for each in queue.console.results(session)], queue.paid) == (
        ["cancelled"],
        [],
    )


def test_a_call_inside_a_workflow_pauses_it_once(queue, second):
    @workflow(second_opinion=second.model)
    def desk(ctx: Context, message: str) -> str:
        return ctx.call(queue.tools[0], order_id="7", amount=40)

    session = queue.console.start(desk)
    queue.wait(0)

    assert (queue.paid, queue.console.ending(session).text) == ([40], "Refunded 40")
    assert len(queue.console.events(session, CallPaused)) == 1


def test_it_does_not_wait_for_another_call_of_its_step(queue, second):
    may_end = threading.Event()

    @tool(effect="read")
    def slow() -> bool:
        return may_end.wait(60)

    script = [[call(slow), call("refund", order_id="7", amount=40)], "Done."]
    tools = [slow, *queue.tools]
    agent = Agent(name="two", model=ScriptedModel(script), tools=tools, second_opinion=second.model)
    queue.console.start(agent, settle=False)
    wait_until(Opinion.objects.exists)

    jobs.run_due(SECOND_OPINION)

    wait_until(lambda: queue.paid == [40], 10)
    may_end.set()


def test_arguments_that_are_new_each_time_ask_a_person_and_not_for_ever(queue, second):
    numbers = itertools.count()

    @tool
    def refund(amount: int, reference: int = Field(default_factory=lambda: next(numbers))) -> str:
        return "Refunded"

    model = ScriptedModel([call(refund, amount=4), "Done."])
    queue.console.start(Agent(name="new", model=model, tools=[refund], second_opinion=second.model))
    second.says("approve")

    assert queue.console.request().reason.endswith("have changed since it was asked.")


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_an_outside_call_is_held_at_its_start(queue, api_as, visitors, request, verdict):
    reader = ScriptedModel([answer(verdict)])
    registry.register(OutsideAgent(name="billing", second_opinion=reader))
    request.addfinalizer(lambda: registry.unregister("billing"))
    queue.rules(CHECKED | {"agent": "billing", "outside": True})
    service = api_as("service")
    body = {"agent": "billing", "conversation": "t", "key": "k", "tool": "refund"}
    proposed = service.post("interrupts", body | {"args": {"amount": 40}}).json()
    start = f"interrupts/{proposed['id']}/start"

    assert proposed["code"] == "allowed_if_agreed"
    assert "only if a second" in visitors.browser("admin").get(f"/inbox/{proposed['id']}").text
    assert "second opinion" in service.post(start).json()["held"]["reason"]
    jobs.run_due()
    started = service.post(start)

    approved = service.get("interrupts?status=approved").json()["items"]
    if verdict == "approve":
        assert (started.status_code, [each["rule"] for each in approved]) == (200, ["checked"])
        assert [each["second_opinion"]["model"] for each in queue.audit("call.allowed")] == [
            "scripted"
        ]
    else:
        assert (started.json()["interrupt"]["code"], approved) == ("second_opinion", [])
        queue.console.decide(queue.console.request())
        assert (service.post(start).status_code, queue.audit("call.allowed")) == (200, [])


def test_an_objection_keeps_a_deadline_from_allowing_the_call(queue, second, visitors):
    queue.rules({"deadline": "1m", "on_timeout": "allow"})
    objected = queue.request(10)
    second.says("reject")
    queue.request(20)
    second.says("unsure")
    assert (
        "Allowed by its rule" not in visitors.browser("operator").get(f"/inbox/{objected.id}").text
    )

    queue.wait(60)

    waiting = queue.console.request()
    assert (queue.paid, waiting.id, waiting.priority) == ([20], objected.id, "critical")


def test_an_objection_between_the_deadline_and_the_start_asks_again(queue, second, monkeypatch):
    queue.rules({"deadline": "1m", "on_timeout": "allow"})
    first, admin = queue.request(), queue.console.person("admin")
    pauses.pause("tool", "refund", by=admin)
    with monkeypatch.context() as stalled:
        stalled.setattr(jobs.queue, "next_lane", lambda *_: None)
        queue.wait(60)
    assert queue.fresh(first).status == "approved"

    second.says("reject")
    pauses.resume("tool", "refund", by=admin)
    queue.wait(120)

    assert (queue.paid, bool(queue.console.request().context.second_opinion)) == ([], True)


def test_the_file_the_form_and_a_made_up_call_know_the_key(queue, second, visitors, api_as):
    admin, call = visitors.browser("admin"), {"agent": "support", "tool": "refund"}
    form = {"name": "by-form", "tool": "charge", "then": "allow", "second_opinion": "on"}
    admin.post("/policy/rule", form | {"based_on": store.current().version})
    written = files.write_rules(store.current().rules)
    assert [each.second_opinion for each in files.read_rules(written.encode())] == [True, True]
    assert admin.get("/policy").text.count("Only if the second opinion agrees") == 2

    api = api_as("admin")

    def tried():
        args = {"args": {"order_id": "7", "amount": 4}}
        result = api.post("policy/try", call | args).json()
        return result["then"], result["second_opinion"]

    assert tried() == ("allow", True)
    queue.agent.second_opinion = None
    assert tried() == ("ask", False)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"then": "ask"}, "It goes with allow"),
        ({"effect": "read"}, "Only a call that makes a change"),
        ({"second_opinion": "openai:gpt"}, "Must be a valid boolean"),
    ],
)
def test_the_key_is_refused_where_it_would_do_nothing(api_as, keys, said):
    refused = api_as("admin").put("policy", {"rules": [CHECKED | {"tool": "refund"} | keys]})
    assert (refused.status_code, said in json.dumps(refused.json())) == (422, True)


def test_a_trial_on_history_uses_what_it_really_said(queue, second, api_as):
    queue.rules()
    for verdict, action in [("reject", "reject"), ("approve", "reject"), ("approve", "approve")]:
        request = queue.request()
        second.says(verdict)
        queue.console.decide(request, action)
    queue.request()  # nobody has decided it, so the trial must not give its opinion away
    second.says("unsure")
    queue.request()  # but an objection is on its panel already
    second.says("reject")

    trial = api_as("admin").post("insights/trial", {"rules": [CHECKED | {"tool": "refund"}]}).json()

    assert (trial["requests_in_draft"], trial["without_opinion"], len(trial["unseen"])) == (2, 1, 1)
