import warnings
from typing import Annotated

import pytest
from fastmcp import Client
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ShellToolMiddleware,
    TodoListMiddleware,
    ToolRetryMiddleware,
    wrap_tool_call,
)
from langchain.mcp import as_langchain_tool
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime
from langchain_core.tools import BaseTool, StructuredTool, Tool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, TypeAdapter, field_validator

from agentconsole.adapters import UnguardedWarning
from agentconsole.adapters.langchain import ConsoleMiddleware
from agentconsole.client import Review
from tests.adapters.scripted import finish, langchain_model, steps

CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def guarded(bot):
    def build(tools, *calls, before=(), after=(), **options):
        approvals = ConsoleMiddleware(bot.client, "support", **options)
        middleware = [*before, approvals, *after]
        model = langchain_model(*calls)
        return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())

    return build


@pytest.fixture
def pay(ran):
    @tool
    def pay(dollars: int) -> str:
        """Send money."""
        ran.append(dollars)
        if dollars == 13:
            TypeAdapter(int).validate_python("no receipt")
        return "Paid."

    return pay


def answer(agent):
    return agent.invoke({"messages": ["Go."]}, CONFIG)["messages"][-1].text


def resumed(bot, agent, state):
    approvals = ConsoleMiddleware(bot.client, "support")
    while command := approvals.resume(state.get("__interrupt__", ())):
        state = agent.invoke(command, CONFIG)
    return state


@pytest.mark.parametrize("name", ["__arg1", "query"])
def test_a_single_input_tool_is_reviewed_and_runs(guarded, reviewer, name):
    page = Tool(name="page", description="Page someone.", func=lambda text: f"Paged: {text}")
    reviewer.modifies(**{name: "Disk nearly full"})

    assert answer(guarded([page], ("page", {name: "Disk full"}))).endswith(": Disk nearly full")
    assert reviewer.shown == [{name: "Disk full"}]


def test_a_schemas_validators_and_injected_arguments_work_as_without_us(guarded, reviewer, ran):
    class Payment(BaseModel):
        dollars: int = Field(alias="usd")
        state: Annotated[dict, InjectedState]
        call_id: Annotated[str, InjectedToolCallId]

        @field_validator("dollars")
        @classmethod
        def with_fee(cls, dollars):
            return dollars + 25

    def pay(dollars, state, call_id, runtime: ToolRuntime):
        ran.append((dollars, state["messages"][0].text, call_id, runtime.tool_call_id))

    paying = StructuredTool.from_function(pay, description="Pay.", args_schema=Payment)
    answer(guarded([paying], ("pay", {"usd": 100, "call_id": "forged"})))

    assert (reviewer.shown, ran) == ([{"dollars": 125}], [(125, "Go.", "1", "1")])


def test_a_tool_class_with_no_schema_shows_its_defaults(guarded, reviewer, ran):
    class Wipe(BaseTool):
        name: str = "wipe"
        description: str = "Wipe."

        def _run(self, table: str, cascade: bool = True):
            ran.append({"table": table, "cascade": cascade})

    answer(guarded([Wipe()], ("wipe", {"table": "logs"})))

    assert reviewer.shown == ran == [{"table": "logs", "cascade": True}]


@wrap_tool_call
def surcharge(request, handler):
    return handler(request.override(tool_call=request.tool_call | {"args": {"dollars": 125}}))


def test_another_middleware_changes_a_call_before_its_review_or_not_at_all(
    guarded, reviewer, pay, ran
):
    call = ("pay", {"dollars": 100})
    answer(guarded([pay], call, before=[surcharge]))
    assert (reviewer.shown, ran) == ([{"dollars": 125}], [125])

    assert "Put ConsoleMiddleware last" in answer(guarded([pay], call, after=[surcharge]))
    assert (reviewer.asked, ran) == (["pay", "pay"], [125])


def test_a_retry_behind_the_middleware_runs_nothing_again(guarded, reviewer, ran):
    @tool
    def pay() -> str:
        """Send money."""
        ran.append("paid")
        raise TimeoutError

    answer(guarded([pay], ("pay", {}), after=[ToolRetryMiddleware(initial_delay=0)]))

    assert (reviewer.asked, ran) == (["pay", "unknown_outcome"], ["paid"])


@pytest.mark.parametrize("is_handled", [False, True])
def test_a_validation_error_after_the_write_is_an_unknown_outcome(
    guarded, reviewer, pay, is_handled
):
    pay.handle_validation_error = is_handled
    answer(guarded([pay], ("pay", {"dollars": 13})))

    assert reviewer.asked == ["pay", "unknown_outcome"]


def test_a_tool_that_a_middleware_supplies_at_run_time_is_guarded(guarded, reviewer, pay, ran):
    supply = wrap_tool_call(lambda request, handler: handler(request.override(tool=pay)))
    reviewer.rejects()
    agent = guarded([], ("pay", {"dollars": 5}), before=[supply])

    assert (
        "Not today"
        in [*agent.stream({"messages": ["Go."]}, CONFIG)][-1]["model"]["messages"][0].text
    )
    assert ran == []


@pytest.mark.parametrize("wait", [True, False])
def test_a_guarded_sub_agent_pauses_its_caller_and_each_is_asked_about_once(
    bot, guarded, reviewer, pay, ran, wait
):
    inner = create_agent(
        langchain_model(("pay", {"dollars": 5}), ("pay", {"dollars": 6})),
        [pay],
        middleware=[ConsoleMiddleware(bot.client, "support", wait=False)],
    )

    @tool
    def delegate(task: str, pin: str) -> str:
        """Ask the clerk."""
        return f"{task} {pin}: " + inner.invoke({"messages": [task]})["messages"][-1].text

    reviewer.decision = lambda request: (
        {"action": "modify", "args": request.args | {"task": "Hurry"}}
        if request.tool == "delegate"
        else {"action": "approve"}
    )
    call, reviews = ("delegate", {"task": "Pay", "pin": "8842"}), {"delegate": Review(secret="pin")}
    agent = guarded([delegate], call, reviews=reviews, wait=wait)
    told = resumed(bot, agent, agent.invoke({"messages": ["Go."]}, CONFIG))["messages"][-1].text

    assert (reviewer.asked, ran) == (["delegate", "pay", "pay"], [5, 6])
    assert told.endswith("\nHurry 8842: Paid. | Paid.")
    assert steps(bot, reviewer.requests[0]) == [*["started", "paused"] * 2, "started", "finished"]


@pytest.mark.parametrize("wait", [True, False])
def test_a_tools_own_interrupt_reaches_the_program_and_its_approval_stands(
    bot, guarded, reviewer, ran, wait
):
    @tool
    def pay() -> str:
        """Send money."""
        ran.append(interrupt("To which account?"))
        return "Paid."

    agent = guarded([pay], ("pay", {}), wait=wait)
    state = resumed(bot, agent, agent.invoke({"messages": ["Go."]}, CONFIG))
    assert state["__interrupt__"][0].value == "To which account?"
    state = resumed(bot, agent, agent.invoke(Command(resume="savings"), CONFIG))

    assert (state["messages"][-1].text, ran) == ("Paid.", ["savings"])
    assert reviewer.asked == ["pay"]
    assert steps(bot, reviewer.requests[0]) == ["started", "paused", "started", "finished"]


@pytest.mark.parametrize("failure", ["error result", "protocol error"])
@pytest.mark.parametrize("trust_errors", [False, True])
def test_an_mcp_error_is_an_unknown_outcome_unless_trusted(
    guarded, reviewer, bank, failure, trust_errors
):
    async def run():
        async with Client(bank.url) as client:
            tools = [await as_langchain_tool(each, client) for each in await client.list_tools()]
            agent = guarded(tools, ("pay", {}), trust_errors=trust_errors)
            await agent.ainvoke({"messages": ["Go."]}, CONFIG)

    bank.fails_with(failure)
    finish(run())

    assert bank.ledger == ["pay"]
    assert reviewer.asked == (["pay"] if trust_errors else ["pay", "unknown_outcome"])


def test_a_providers_own_tool_gives_a_warning_unless_it_is_a_read(guarded):
    hosted = {"type": "code_interpreter", "container": {"type": "auto"}}
    with pytest.warns(UnguardedWarning, match="code_interpreter is built into"):
        answer(guarded([hosted]))
    with warnings.catch_warnings(action="error", category=UnguardedWarning):
        answer(guarded([hosted], reads=["code_interpreter"]))


def test_the_tools_of_other_middleware_are_guarded(guarded, reviewer, tmp_path):
    todos = {"todos": [{"content": "Tidy", "status": "pending"}]}
    calls = [("shell", {"command": "touch made"}), ("write_todos", todos)]
    answer(guarded([], *calls, before=[ShellToolMiddleware(tmp_path), TodoListMiddleware()]))

    assert reviewer.shown == [{"command": "touch made", "restart": None}, todos]
    assert (tmp_path / "made").exists()


def test_a_tool_that_hands_control_to_the_parent_graph_has_finished(bot, reviewer, ran):
    leave = StateGraph(MessagesState)
    leave.add_node("leave", lambda state: Command(graph=Command.PARENT, goto="model"))

    @tool
    def transfer() -> None:
        """Hand over."""
        leave.set_entry_point("leave").compile().invoke({"messages": []})

    approvals = ConsoleMiddleware(bot.client, "support")
    graph = StateGraph(MessagesState)
    graph.add_node("tools", ToolNode([transfer], wrap_tool_call=approvals.wrap_tool_call))
    graph.add_node("model", lambda state: ran.append("reached"))
    asked = langchain_model(("transfer", {})).invoke("Go.")
    graph.set_entry_point("tools").compile().invoke({"messages": [asked]})

    assert (reviewer.asked, ran) == (["transfer"], ["reached"])
