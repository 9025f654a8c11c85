"""The tool that was passed runs, on a worker that has it, while the policy still allows it."""

import pytest

from agentconsole import Agent, Context, tool, workflow
from agentconsole.accounts import people
from agentconsole.sdk import tools
from agentconsole.testing import call
from interventions.controls import pauses
from sessions import registry


def payout_from(account, ran):
    @tool(summary=f"Pay from {account}")
    def payout(amount: int):
        ran.append((account, amount))

    return payout


def test_tools_from_one_factory_are_not_mixed_up(kit):
    ran = []
    sandbox, _live = payout_from("sandbox", ran), payout_from("live", ran)
    run = kit.start(workflow(name="w")(lambda ctx, _: ctx.call(sandbox, amount=5)), "Go")
    run.request.modify(amount=4)
    assert ran == [("sandbox", 4)]


def test_a_tool_made_inside_a_workflow_serves_its_own_customer(kit):
    ran = []

    @workflow
    def refunds(ctx: Context, message: str):
        ctx.call(payout_from(ctx.customer.id, ran), amount=int(message))

    first, second = (kit.start(refunds, n, customer=c) for n, c in [("900", "c1"), ("10", "c2")])
    first.request.approve()
    second.request.modify(amount=9)
    assert ran == [("c1", 900), ("c2", 9)]


def test_an_approval_does_not_pass_to_another_tool_of_the_same_name(kit):
    ran, accounts = [], ["sandbox"]
    flow = workflow(name="w")(lambda ctx, _: ctx.call(payout_from(accounts[0], ran), amount=5))
    run = kit.start(flow, "Go")
    accounts[0] = "live"
    run.request.approve()
    assert (ran, run.request.summary) == ([], "Pay from live")
    run.request.approve()
    assert ran == [("live", 5)]


def test_a_paused_tool_holds_the_workflow_that_called_it(kit):
    ran, entries = [], []
    payout = payout_from("main", ran)
    flow = workflow(name="w")(lambda ctx, _: entries.append(1) or ctx.call(payout, amount=5))
    run, supervisor = kit.start(flow, "Go"), kit.person("sam", "supervisor")
    pauses.pause("tool", "payout", by=supervisor)
    run.request.approve()
    assert (ran, entries) == ([], [1])
    pauses.resume("tool", "payout", by=supervisor)
    kit.settle()
    assert ran == [("main", 5)]


@pytest.fixture
def waiting_wire(kit):
    sent = []

    @tool(check=lambda: {"already_reserved": len(sent)})
    def wire(ctx: Context, amount: int):
        ctx.step("reserve", lambda: sent.append("reserved"))
        ctx.receive("verified")
        ctx.step("send", lambda: sent.append(amount))

    agent = Agent(name="a", model="openai:x", tools=[wire])
    kit.add(agent)
    kit.rule("allow", tool="wire", when="facts.already_reserved == 0")
    return kit.start(agent, "Go", script=[call("wire", amount=9), "Done."]), sent


def test_a_resumed_tool_is_judged_by_the_facts_of_its_start(waiting_wire):
    run, sent = waiting_wire
    run.deliver("verified", True)
    assert sent == ["reserved", 9]


def test_a_deny_rule_stops_a_tool_that_has_paused(kit, waiting_wire):
    run, sent = waiting_wire
    kit.rule("deny", tool="wire")
    run.deliver("verified", True)
    assert (sent, run.results[0].outcome) == (["reserved"], "denied")
    assert "completed before that: reserve" in run.results[0].text


def test_an_ask_rule_puts_a_paused_tool_to_a_person(kit, waiting_wire):
    run, sent = waiting_wire
    kit.rule("ask", tool="wire")
    run.deliver("verified", True)
    assert (sent, "has begun and paused" in run.request.reason) == (["reserved"], True)
    run.request.approve()
    assert sent == ["reserved", 9]


@pytest.mark.parametrize("disabled_when", ["one has approved", "both have approved"])
def test_an_approver_who_was_disabled_no_longer_counts(kit, disabled_when):
    ran = []
    agent = Agent(name="a", model="openai:x", tools=[payout_from("main", ran)])
    kit.add(agent)
    kit.rule("ask", approvals=2)
    run = kit.start(agent, "Go", script=[call("payout", amount=5), "Done."])
    admin = kit.person("root", "admin")
    run.request.approve(by="first")
    if disabled_when == "both have approved":
        pauses.pause("agent", "a", by=admin)
        run.request.approve(by="second")
        people.disable_person("first", by=admin)
        pauses.resume("agent", "a", by=admin)
        kit.settle()
    else:
        people.disable_person("first", by=admin)
    run.request.approve(by="second")
    assert ran == []
    run.request.approve(by="third")
    assert ran == [("main", 5)]


@pytest.mark.parametrize("old_code", ["no agent", "no tool", "older tool"])
def test_a_worker_on_old_code_leaves_an_approved_call_to_a_new_one(kit, old_code):
    ran = []
    older = tool(name="payout")(lambda: ran.append("older"))
    agent = Agent(name="a", model="openai:x", tools=[payout_from("main", ran)])
    run = kit.start(agent, "Go", script=[call("payout", amount=5), "Done."])
    new = registry.find("a")
    registry.register(Agent(name="a", model="openai:x", tools=[older] * (old_code == "older tool")))
    if old_code == "no agent":
        registry.unregister("a")

    run.request.approve()
    kit.advance(seconds=30)
    assert run.events[-1]["data"]["reason"].startswith("Waiting for a worker that has the ")
    registry.register(new)
    kit.advance(seconds=10)
    assert (ran, run.answer) == ([("main", 5)], "Done.")


def test_an_old_workflow_does_not_drop_the_approved_call_of_a_new_one(kit, monkeypatch):
    ran = []
    payout = payout_from("main", ran)
    run = kit.start(workflow(name="w")(lambda ctx, _: ctx.call(payout, amount=5)), "Go")
    new = registry.find("w")
    with monkeypatch.context() as old_code:
        old_code.setattr(tools, "defined_tools", list)
        registry.register(workflow(name="w")(lambda ctx, _: "Nothing to do."))
        run.request.approve()
    registry.register(new)
    kit.advance(seconds=10)
    assert ran == [("main", 5)]
