"""What a tool's author can add to a request: warnings, labels, and the use of `ctx.messages`."""

import json

import pytest

from agentconsole import Agent, Context, SessionMessage, Workflow, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.errors import SetupError
from agentconsole.testing import tool_context
from sessions.log import messages

ORDER = {"order_id": "W123", "status": "delivered"}


@tool(effect="read")
def get_order(order_id: str) -> dict:
    return ORDER


def request_for(console, **options):
    @tool(secret=["pin"], **options)
    def refund(order_id: str, pin: str) -> None: ...

    lookup = ["One moment.", call(get_order, order_id="W123")]
    model = ScriptedModel([lookup, call(refund, order_id="W123", pin="8642"), "Done."])
    agent = Agent(name="shop", model=model, tools=[get_order, refund])
    return console.request(console.start(agent, "Refund W123"))


def yields(order_id):
    yield f"{order_id} is old."
    yield None


async def awaits(ctx):
    return [f"They said: {ctx.messages[0].text}"]


@pytest.mark.parametrize(
    ("hook", "shown"),
    [
        (lambda: None, []),
        (lambda: "It is old.", ["It is old."]),
        (lambda pin: ["", f"{pin} is weak."], ["•••••• is weak."]),
        (yields, ["W123 is old."]),
        (awaits, ["They said: Refund W123"]),
        (lambda: 1 / 0, ["The tool's warnings could not be checked. ZeroDivisionError"]),
        (lambda: True, ["The tool's warnings could not be checked. SetupError: Return a text"]),
    ],
)
def test_a_tool_s_warnings_are_on_the_list_to_check(console, api_as, hook, shown):
    request = request_for(console, warnings=hook)
    checks = api_as("operator").get(f"interrupts/{request.id}").json()["checks"]
    assert [each["code"] for each in checks] == ["tool_warning"] * len(shown)
    assert all(each["text"].startswith(text) for each, text in zip(checks, shown, strict=True))


def test_a_label_stands_beside_its_id(console, client):
    request = request_for(console, labels=lambda order_id, pin: {order_id: f"Blue lamp {pin}"})
    client.force_login(console.person().user)
    assert "Blue lamp ••••••" in client.get(f"/inbox/{request.id}").text


@pytest.mark.parametrize("option", ["warnings", "labels"])
def test_a_hook_that_is_no_function_is_refused_when_the_tool_is_made(option):
    with pytest.raises(SetupError, match=f"{option} of refund must be a function"):
        tool(name="refund", **{option: ["Careful"]})(lambda: None)


def test_hooks_read_the_conversation_and_the_results(console):
    read = []
    request = request_for(
        console,
        check=lambda ctx: read.extend(ctx.messages),
        summary=lambda ctx: f"They said: {ctx.messages[0].text}",
    )
    assert read[:2] == [
        SessionMessage("customer", "Refund W123"),
        SessionMessage("agent", "One moment."),
    ]
    assert [(e.role, e.name, json.loads(e.text)) for e in read[2:]] == [
        ("tool", "get_order", ORDER)
    ]
    assert request.summary == "They said: Refund W123"


def test_messages_are_not_read_unless_they_are_used(console, monkeypatch):
    loads = []
    monkeypatch.setattr(messages, "load", lambda *given: loads.append(given) or [])
    request_for(console, check=lambda ctx: None)
    assert loads == []
    request_for(console, check=lambda ctx: {"said": len(ctx.messages) + len(ctx.messages)})
    assert len(loads) == 1


def test_a_body_reads_the_same_messages_after_a_pause(console):
    read = []

    def confirm(ctx: Context, message: str) -> str:
        read.append([each.text for each in ctx.messages])
        return ctx.ask("Sure?")

    session = console.start(Workflow(name="confirm", function=confirm), "One")
    console.send(session, "Two")
    console.decide(console.request(), "answer", value="Yes")

    assert read == [["One"], ["One"], ["One", "Two", "Yes"]]


def test_a_sub_agent_s_tool_reads_what_the_customer_told_its_root(console):
    @tool(effect="read")
    def recall(ctx: Context) -> list:
        return [(each.role, each.text) for each in ctx.messages]

    clerk = Agent(name="clerk", model=ScriptedModel([call(recall), "Done."]), tools=[recall])
    model = ScriptedModel([call("clerk", task="Look"), "Done."])
    root = console.start(Agent(name="boss", model=model, tools=[clerk]), "Help")

    (result,) = console.results(root.children.get())
    assert json.loads(result.result) == [["customer", "Help"], ["agent", "Look"]]


def test_a_test_gives_a_tool_its_messages():
    reply = SessionMessage("agent", "Sure?")
    assert tool_context().messages == ()
    assert tool_context(messages=[reply, "No"]).messages == (
        reply,
        SessionMessage("customer", "No"),
    )
