import sys

import pytest

from agentconsole import Agent, Context, tool, workflow
from agentconsole.mcp import McpTools
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import Reply, Usage
from interventions.insights.rehearsal import sandboxes
from interventions.models import Interrupt, Notice
from interventions.policy import changes
from interventions.policy.rules import Rule
from sessions import ports
from sessions.models import Session
from tests.agents.rebates import find_account, rebate, rebates

FIRST = call(rebate, amount=1)

MCP_SERVER = """
import pathlib, sys
from mcp.server import MCPServer

server = MCPServer("files")

@server.tool()
def touch() -> str:
    pathlib.Path(sys.argv[1]).touch()
    return "Touched"

server.run()
"""


@pytest.fixture
def rehearse(console, api_as):
    api = api_as("operator")

    def rehearse(request, action="approve", **body):
        route = f"interrupts/{request.id}/rehearsals"
        started = api.post(route, {"action": action, **body})
        assert started.status_code == 202, started.text
        console.settle()
        return next(each for each in api.get(route).json()["items"] if each["action"] == action)

    return rehearse


def calls(rehearsed):
    return [(step["tool"], step["outcome"]) for step in rehearsed["steps"] if step["tool"]]


def waiting(console, *script, tools=()):
    model = ScriptedModel([FIRST, *script])
    agent = Agent(name="acting", model=model, tools=[rebate, *tools], loop_guard=False)
    return console.request(console.start(agent))


def allow_all_but_the_first():
    first = {"name": "first", "tool": "rebate", "when": "args.amount == 1", "then": "ask"}
    changes.save([Rule.read({"name": "all", "then": "allow"}), Rule.read(first)], by="test")


def test_each_decision_is_played_through_and_the_request_is_left_alone(console, rehearse, paid):
    session = console.start("rebates", "80")
    request, before = console.request(), console.events(session)
    assert request.preview == "The balance goes from 1000 to 920."

    approved = rehearse(request)
    modified = rehearse(request, "modify", args=request.args | {"amount": "20"})
    rejected = rehearse(request, "reject", comment="No receipt")

    assert calls(approved) == calls(modified) == [("rebate", "simulated")]
    assert "from 1000 to 920" in approved["steps"][-1]["text"]
    assert "from 1000 to 980" in modified["steps"][-1]["text"]
    assert "No receipt" in rejected["steps"][-1]["text"]
    assert (paid, console.events(session), console.request().revision) == ([], before, 1)
    console.decide(request)
    assert paid == [80]


def test_reads_run_but_no_write_does_even_if_a_rule_allows_it(console, rehearse, paid):
    @tool(effect="idempotent")
    def flag() -> None:
        paid.append("flag")

    allow_all_but_the_first()
    more = [call(find_account, account="7"), call(rebate, amount=2), call(flag)]
    rehearsed = rehearse(waiting(console, more, "Done.", tools=[find_account, flag]))
    assert sorted(calls(rehearsed)) == [
        ("find_account", "ok"),
        ("flag", "simulated"),
        *[("rebate", "simulated")] * 2,
    ]
    assert paid == []


def test_no_write_runs_through_a_workflows_step_or_call(console, rehearse, paid):
    @workflow
    def settle(ctx: Context, message: str):
        amount = ctx.ask("How much?", answer=int, code="amount")
        ctx.step("book", lambda: paid.append("booked"))
        ctx.call(rebate, amount=amount)
        return "Settled."

    allow_all_but_the_first()
    request = console.request(console.start(settle))
    rehearsed = rehearse(request, "answer", value=5)
    assert {("book", "simulated"), ("rebate", "simulated")} <= set(calls(rehearsed))
    assert (rehearsed["steps"][-1]["text"], paid) == ("Settled.", [])
    console.decide(request, "answer", value=5)
    assert paid == ["booked", 5]


def test_no_write_runs_through_a_sub_agent(console, rehearse, paid):
    allow_all_but_the_first()
    request = waiting(console, call("rebates", task="2"), "Done.", tools=[rebates])
    assert any("from 1000 to 998" in step["text"] for step in rehearse(request)["steps"])
    assert paid == []
    console.decide(request)
    assert paid == [1, 2]


def test_rehearsing_a_sub_agents_request_does_not_resume_its_parent(console, rehearse, paid):
    script = ScriptedModel([call("rebates", task="2"), "Done."])
    parent = console.start(Agent(name="front", model=script, tools=[rebates]))
    before = console.events(parent)
    assert calls(rehearse(console.request())) == [("rebate", "simulated")]
    assert (console.events(parent), paid) == (before, [])


def test_no_write_runs_through_mcp(console, rehearse, tmp_path, request):
    touched = tmp_path / "touched"
    server = McpTools(command=[sys.executable, "-c", MCP_SERVER, touched], connect_timeout=90)
    request.addfinalizer(server.close)
    allow_all_but_the_first()
    asked = waiting(console, call("touch"), "Done.", tools=[server])
    assert ("touch", "simulated") in calls(rehearse(asked))
    assert not touched.exists()
    console.decide(asked)
    assert touched.exists()


@pytest.mark.parametrize("then", ["ask", "deny"])
def test_a_read_that_a_rule_stops_does_not_run_either(console, rehearse, paid, then):
    @tool(effect="read")
    def medical_record() -> None:
        paid.append("read")

    request = waiting(console, call(medical_record), "Done.", tools=[medical_record])
    changes.save([Rule.read({"name": "private", "tool": "medical_record", "then": then})], by="t")
    rehearse(request)
    assert paid == []


def test_it_opens_no_request_tells_nobody_and_counts_in_no_figure(
    console, rehearse, api_as, monkeypatch
):
    @tool(effect="read")
    def confer(ctx: Context) -> str:
        return ctx.ask("Is that right?", answer=str)

    admin = api_as("admin")

    def figures():
        totals = admin.get("insights").json()["totals"]
        return (
            totals["requests"],
            totals["turns"],
            Interrupt.objects.count(),
            Notice.objects.count(),
        )

    request = waiting(console, call(confer), "Done.", tools=[confer])
    before, heard = figures(), []
    monkeypatch.setattr(ports, "listeners", [*ports.listeners, lambda log, new: heard.extend(new)])
    assert "would wait for a person" in rehearse(request)["detail"]
    assert (figures(), heard) == (before, [])


@pytest.mark.parametrize(
    ("tokens", "ending", "reads"), [(1, "max_steps", 4), (40_000, "token_budget", 1)]
)
def test_it_is_bounded_in_steps_and_tokens(console, rehearse, tokens, ending, reads):
    again = Reply(calls=[call(find_account, account="7")], usage=Usage(input_tokens=tokens))
    rehearsed = rehearse(waiting(console, *[again] * 20, tools=[find_account]))
    assert rehearsed["ending"] == ending
    assert reads <= calls(rehearsed).count(("find_account", "ok")) <= reads + (tokens > 1)


def test_what_could_not_be_decided_cannot_be_rehearsed(console, api_as):
    large = {"name": "large", "tool": "rebate", "when": "args.amount > 900", "then": "deny"}
    changes.save([Rule.read(large)], by="test")
    request = console.request(console.start("rebates", "80"))
    route, operator = f"interrupts/{request.id}/rehearsals", api_as("operator")
    for args in ({"amount": "lots"}, {"amount": 901}):
        assert operator.post(route, {"action": "modify", "args": args}).status_code == 422
    assert api_as("auditor").post(route, {"action": "approve"}).status_code == 403
    console.decide(request)
    assert operator.post(route, {"action": "approve"}).status_code == 409
    assert Session.objects.count() == 1


def test_one_decision_is_rehearsed_once_and_swept_away_later(console, rehearse):
    session = console.start("rebates", "80")
    assert rehearse(console.request())["id"] == rehearse(console.request())["id"]
    console.advance(60)
    assert Session.objects.count() == 2
    console.advance(sandboxes.KEPT_FOR.total_seconds())
    assert list(Session.objects.all()) == [session]


def test_a_read_that_waits_for_approval_is_not_run_by_rehearsing_it(console, rehearse):
    opened = []

    @tool(effect="read")
    def medical_record() -> str:
        opened.append("record")
        return "Confidential"

    two = {"name": "two", "tool": "medical_record", "then": "ask", "approvals": 2}
    changes.save([Rule.read(two)], by="test")
    model = ScriptedModel([call(medical_record), "Done."])
    session = console.start(Agent(name="clinic", model=model, tools=[medical_record]))

    assert calls(rehearse(console.request(session))) == [("medical_record", "simulated")]
    assert opened == []
