"""Each adapter sends the results of the tools that it does not guard."""

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent

from agentconsole import Image, Link, Table
from agentconsole.adapters import langchain, openai_agents
from agentconsole.adapters.pydantic_ai import ConsoleApprovals
from agentconsole.client import Message, Review, conversation
from tests.adapters.scripted import finish, langchain_model, openai_model, pydantic_model

ORDER = {"status": "delivered", "total": 480}
LOOKUP = ("get_order", {"order_id": "A-1001", "pin": "8842-1177"})
CALLS = (LOOKUP, ("pay", {"order_id": "A-1001"}), ("pay", {"order_id": "A-1002"}))
OPTIONS = {"reads": ["get_order"], "reviews": {"get_order": Review(secret=["pin"])}}


def get_order(order_id: str, pin: str) -> dict:
    """Look an order up."""
    return ORDER


def pay(order_id: str) -> dict:
    """Send money."""
    return {"paid": order_id}


def with_langchain(client):
    middleware = [langchain.ConsoleMiddleware(client, "support", **OPTIONS)]
    agent = create_agent(langchain_model(*CALLS), [get_order, pay], middleware=middleware)
    agent.invoke({"messages": ["Go."]}, {"configurable": {"thread_id": "1"}})


def with_openai(client):
    approvals = openai_agents.ConsoleApprovals(client, "support", **OPTIONS)
    tools = approvals.guard([agents.function_tool(get_order), agents.function_tool(pay)])
    finish(approvals.run(agents.Agent(name="a", model=openai_model(*CALLS), tools=tools), "Go."))


def with_pydantic_ai(client):
    guards = [ConsoleApprovals(client, "support", **OPTIONS)]
    agent = pydantic_ai.Agent(pydantic_model(*CALLS), tools=[get_order, pay], capabilities=guards)
    finish(agent.run("Go."))


@pytest.mark.parametrize("run", [with_langchain, with_openai, with_pydantic_ai])
def test_a_lookup_explains_the_call_and_each_result_is_logged_once(bot, reviewer, run):
    run(bot.client)

    known, made_up = reviewer.requests
    assert (known.records, known.checks) == ({"order_id": ORDER}, [])
    assert [each["code"] for each in made_up.checks] == ["unknown_id"]
    log = bot.client.events(known.session)
    assert [e.data["tool"] for e in log if e.type == "call.finished"] == [name for name, _ in CALLS]
    assert "8842-1177" not in str(log)


def test_the_openai_adapter_sends_what_a_sub_agent_looked_up(bot, reviewer):
    approvals = openai_agents.ConsoleApprovals(bot.client, "support", **OPTIONS)
    tools = approvals.guard([agents.function_tool(get_order), agents.function_tool(pay)])
    payer = agents.Agent(name="payer", model=openai_model(*CALLS[:2]), tools=tools)
    tools = approvals.guard([payer.as_tool("delegate", "Ask the payer.")])
    clerk = agents.Agent(name="a", model=openai_model(("delegate", {"input": "Pay."})), tools=tools)

    finish(approvals.run(clerk, "Go."))

    assert reviewer.requests[1].records == {"order_id": ORDER}


def test_a_guarded_function_sends_results_a_preview_and_evidence(bot, reviewer):
    evidence = [Table([ORDER]), Link("https://shop.example"), Image("a.png", b"\x89PNG\r\n")]
    review = Review(preview=lambda args: f"Pays {args['order_id']}.", evidence=lambda _: evidence)
    lookups = [Message("tool", ORDER, "get_order", args={"order_id": f"A-{n}"}) for n in range(150)]

    with conversation("ticket", messages=[Message("user", "It broke."), *lookups]):
        bot.client.guard("support", review)(pay)("A-60")
        bot.client.guard("support", Review(preview=lambda _: 1 / 0))(pay)("A-60")

    shown, failed = reviewer.requests
    assert (shown.preview, shown.records) == ("Pays A-60.", {"order_id": ORDER})
    assert [each["kind"] for each in shown.evidence] == ["table", "link", "file"]
    assert "ZeroDivisionError" in failed.evidence[0]["text"]
    assert bot.client.events(shown.session)[0].data["text"] == "It broke."
