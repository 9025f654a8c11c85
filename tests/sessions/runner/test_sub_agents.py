import pytest

from agentconsole import Agent, workflow
from agentconsole.providers import ScriptedModel, call
from sessions.log import events


@pytest.fixture
def delegated(console, shop):
    child = shop.agent(call("refund", order_id="7", amount=5), "Refunded it.")
    calls = [call("support", task="Refund 7"), call("support", task="Refund 7 again")]
    shop.boss = ScriptedModel([calls, "All done."])
    return console.start(Agent(name="boss", model=shop.boss, tools=[child]), metadata={"tier": 1})


def test_a_sub_agents_request_resumes_only_its_branch(console, shop, delegated):
    first, second = console.requests()
    assert (first.session.parent, first.session.metadata) == (delegated, {"tier": 1})
    assert (delegated.status, delegated.lease_until) == ("waiting", None)

    console.decide(second)
    assert (len(shop.refunds), console.requests(), len(shop.boss.requests)) == (1, [first], 1)
    console.decide(first)
    assert [m.text for m in shop.boss.requests[-1].messages[-2:]] == ["Refunded it."] * 2
    assert console.ending(delegated).text == "All done."


def test_stop_reaches_sub_agents(console, shop, delegated):
    console.cancel(delegated)
    assert (console.requests(), delegated.status) == ([], "idle")
    assert [console.ending(child).reason for child in delegated.children.all()] == ["cancelled"] * 2


def test_sub_agents_cannot_go_deeper_than_the_limit(console):
    endless = workflow(name="endless")(lambda ctx, message: ctx.run_agent(endless, message))
    session = console.start(endless)
    assert "AGENTCONSOLE_MAX_AGENT_DEPTH" in console.ending(session).detail
    assert len(console.events(session, events.TurnFinished)) == 1
