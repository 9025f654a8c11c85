"""What `McpTools` makes of a server's answers."""

import json

import pytest
from mcp import MCPError, types
from pydantic import TypeAdapter

from agentconsole import Agent
from agentconsole.mcp import McpTools, toolset
from agentconsole.providers import ScriptedModel, call
from agentconsole.runtime import loops
from agentconsole.sdk.schemas import SchemaArguments
from agentconsole.testing import tool_context
from interventions.policy import changes, files


@pytest.fixture
def connect(bank):
    made = []

    def connect(**options):
        made.append(McpTools(url=bank.url, refresh_seconds=0, **options))
        return made[-1]

    yield connect
    for each in made:
        each.close()


def clerk(tools, *names):
    return Agent(name="clerk", model=ScriptedModel([*map(call, names), "Done."]), tools=[tools])


def names_of(tools):
    return [each.name for each in loops.resolved(tools(tool_context()))]


def bad_receipt():
    TypeAdapter(int).validate_python("no number")


def missing_upstream():
    raise MCPError(types.METHOD_NOT_FOUND, "The mailer has no such method")


@pytest.mark.parametrize("failure", [bad_receipt, missing_upstream])
def test_a_protocol_error_after_a_write_is_an_unknown_outcome(console, bank, connect, failure):
    bank.answer = failure
    session = console.start(clerk(connect(), "pay"))
    console.decide(console.request(session))

    assert (console.request(session).kind, bank.ledger) == ("unknown_outcome", ["pay"])


@pytest.mark.parametrize(
    "options", [{"trust_errors": True}, {"options": {"pay": {"effect": "read"}}}]
)
def test_a_protocol_error_that_is_trusted_or_from_a_read_goes_to_the_model(
    console, bank, connect, options
):
    bank.answer = bad_receipt
    session = console.start(clerk(connect(**options), "pay"))
    for request in console.requests(session):
        console.decide(request)

    (finished,) = console.results(session)
    assert (finished.outcome, finished.result) == ("error", "Invalid request parameters")


@pytest.mark.parametrize(
    ("texts", "structured", "added"),
    [
        (["Paid."], {"id": 7}, ['{"id":7}']),
        (['{"id": 8}'], {"id": 7}, ['{"id":7}']),
        ([], {"result": []}, ['{"result":[]}']),
        (["Paid.", json.dumps({"id": 7}, indent=2)], {"id": 7}, []),
        (["007"], {"result": "007"}, []),
        (["1", "2"], {"result": [1, 2]}, []),
    ],
)
def test_structured_content_follows_the_text_unless_it_repeats_it(
    console, bank, connect, texts, structured, added
):
    content = [types.TextContent(text=each) for each in texts]
    bank.answer = lambda: types.CallToolResult(content=content, structured_content=structured)
    session = console.start(clerk(connect(options={"pay": {"effect": "read"}}), "pay"))

    assert console.results(session)[0].result == "\n".join(texts + added)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_token_is_named_on_connecting_and_before_a_call(console, bank, connect, status):
    agent = clerk(connect(headers={"Authorization": "Bearer hush"}), "pay")
    bank.status = status
    refused = console.ending(console.start(agent)).detail
    bank.status = None
    session = console.start(agent)
    bank.status = status
    console.decide(console.request(session))

    for said in (refused, console.results(session)[0].result):
        assert f"HTTP {status}" in said
        assert "hush" not in said
    assert bank.ledger == []


def test_tools_whose_names_clash_are_each_called_by_a_name_of_their_own(console, bank, connect):
    bank.names = ["files.read", "files_read", "files/read", "x" * 64 + "a", "x" * 64 + "b", "a.b"]
    tools = connect(options={name: {"effect": "read"} for name in bank.names})
    names = names_of(tools)
    console.start(clerk(tools, *names))

    assert bank.ledger == bank.names
    assert (names[1], names[-1]) == ("files_read", "a_b")
    bank.names.reverse()
    assert names_of(connect()) == names[::-1]


def test_an_approval_does_not_pass_to_a_tool_that_takes_over_the_name(console, bank, connect):
    bank.names = ["files.wipe"]
    session = console.start(clerk(connect(), "files_wipe"))
    bank.names = ["files.wipe", "files_wipe"]
    console.decide(console.request(session))

    assert bank.ledger == []


WITH_DEFAULTS = {
    "type": "object",
    "properties": {
        "live": {"type": "boolean", "default": True},
        "memo": {"type": "string"},
        "tries": {"type": "integer", "default": "a few"},
    },
}


def test_the_reviewer_and_the_server_get_the_defaults_that_fit_the_schema(console, bank, connect):
    bank.schema = WITH_DEFAULTS
    request = console.request(console.start(clerk(connect(), "pay")))
    assert request.args == {"live": True}

    console.decide(request, "modify", args={"memo": "Rent"})
    assert bank.received == [{"memo": "Rent", "live": True}]


def test_a_rule_sees_a_default(console, bank, connect):
    bank.schema = WITH_DEFAULTS
    rule = '[[rule]]\nname = "r"\ntool = "pay"\nwhen = "args.live"\nthen = "deny"\nreason = "No."'
    agent = clerk(connect(), "pay")
    console.add(agent)
    changes.save(files.read_rules(rule), by="test")

    assert [each.outcome for each in console.results(console.start(agent))] == ["denied"]


@pytest.mark.parametrize(
    ("decision", "sent"),
    [({}, {}), ({"action": "modify", "args": {"memo": "Rent"}}, {"memo": "Rent", "live": True})],
)
def test_a_request_that_opened_without_the_defaults_is_asked_about_once(
    console, bank, connect, monkeypatch, decision, sent
):
    bank.schema = WITH_DEFAULTS
    options = {"pay": {"locked": ["live"]}}
    with monkeypatch.context() as before:
        before.setattr(toolset, "DefaultedArguments", SchemaArguments)
        session = console.start(clerk(connect(options=options), "pay"))
    console.add(clerk(connect(options=options), "pay"))

    console.decide(console.request(session), **decision)

    assert (bank.received, console.requests(session)) == ([sent], [])
