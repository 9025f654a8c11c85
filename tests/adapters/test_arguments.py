"""What is shown, judged and received is equal, behind each adapter and behind `guard`."""

import itertools
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, SecretStr

from agentconsole import ToolError
from agentconsole.adapters import langchain, openai_agents
from agentconsole.adapters.pydantic_ai import ConsoleApprovals
from agentconsole.client import ApiError
from tests.adapters.scripted import finish, langchain_model, openai_model, pydantic_model

pytestmark = pytest.mark.slow


def behind_langchain(client, function, args, wait=True):
    approvals = langchain.ConsoleMiddleware(client, "support", wait=wait)
    function.__doc__ = "A tool."
    model = langchain_model((function.__name__, args))
    agent = create_agent(model, [function], middleware=[approvals], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    state = agent.invoke({"messages": ["Go."]}, config)
    while interrupts := state.get("__interrupt__"):
        state = agent.invoke(approvals.resume(interrupts), config)
    return state["messages"][-1].text


def behind_openai(client, function, args, wait=True):
    approvals = openai_agents.ConsoleApprovals(client, "support")
    tools = approvals.guard([agents.function_tool(function, strict_mode=False)])
    agent = agents.Agent(name="a", model=openai_model((function.__name__, args)), tools=tools)
    saved = []
    result = finish(approvals.run(agent, "Go.", save=saved.append, wait=wait))
    while result.interruptions:
        result = finish(approvals.resume(agent, saved[-1]))
    return result.final_output


def behind_pydantic_ai(client, function, args, wait=True):
    approvals = ConsoleApprovals(client, "support", wait=wait)
    agent = pydantic_ai.Agent(
        pydantic_model((function.__name__, args)),
        tools=[function],
        capabilities=[approvals],
        output_type=[str, pydantic_ai.DeferredToolRequests],
    )
    run = finish(agent.run("Go."))
    while not isinstance(run.output, str):
        results = approvals.results_sync(run.output)
        run = finish(agent.run(message_history=run.all_messages(), deferred_tool_results=results))
    return run.output


def behind_guard(client, function, args, wait=True):
    try:
        return client.guard("support")(function)(**args)
    except ToolError as error:
        return str(error)


ADAPTERS = [behind_langchain, behind_openai, behind_pydantic_ai]
everywhere = pytest.mark.parametrize("behind", [*ADAPTERS, behind_guard])


class Target(BaseModel):
    folder: str = Field(alias="path")
    with_subfolders: bool = True
    rehearse: bool = Field(False, exclude=True)
    owner: str | None = None
    remark: str = None
    tags: set[int] = set()
    cents: Annotated[int, PlainSerializer(lambda cents: cents / 100)] = 250


TARGET = {"path": "drafts", "rehearse": True, "tags": [15, 7]}
SHOWN = TARGET | {"with_subfolders": True, "owner": None, "remark": None, "cents": 250}


@everywhere
@pytest.mark.parametrize("folder", ["drafts", "sent"], ids=["approved", "modified"])
def test_a_nested_model_is_shown_whole_and_keeps_its_meaning(bot, reviewer, ran, behind, folder):
    def erase(target: Target, why: str = "old") -> str:
        ran.append((target, target.model_fields_set, why))
        return "Erased."

    if folder != "drafts":
        reviewer.decision = lambda request: {
            "action": "modify",
            "args": request.args | {"target": request.args["target"] | {"path": folder}},
        }
    assert behind(bot.client, erase, {"target": TARGET}).endswith("Erased.")

    (shown,) = reviewer.shown
    shown["target"]["tags"].sort(reverse=True)
    assert shown == {"target": SHOWN, "why": "old"}
    assert ran == [(Target(**TARGET | {"path": folder}), {"folder", "rehearse", "tags"}, "old")]


@everywhere
def test_a_modification_may_leave_out_what_has_a_plain_default(bot, reviewer, ran, behind):
    def erase(target: Target, patch: dict, note: str | None = None) -> None:
        ran.append((target, patch, note))

    args = {"target": {"path": "sent"}, "patch": {}}
    reviewer.decision = lambda request: {"action": "modify", "args": args}
    behind(bot.client, erase, {"target": TARGET, "patch": {"phone": None}, "note": "Now"})

    assert ran == [(Target(path="sent"), {}, None)]


@pytest.fixture
def numbers():
    return itertools.count(1)


@pytest.fixture
def mail(ran, numbers):
    number = Field(default_factory=lambda: next(numbers))

    def mail(to: str, number: int = number) -> str:
        ran.append({"to": to, "number": number})
        return "Sent."

    return mail


@everywhere
@pytest.mark.parametrize("to", ["ann", "bob"], ids=["approved", "modified"])
def test_a_default_factory_runs_once(bot, reviewer, ran, behind, mail, numbers, to):
    if to != "ann":
        reviewer.modifies(to=to)
    behind(bot.client, mail, {"to": "ann"})

    assert (reviewer.shown, ran) == ([{"to": "ann", "number": 1}], [{"to": to, "number": 1}])
    assert next(numbers) == 2


@pytest.mark.parametrize("behind", ADAPTERS)
def test_a_resumed_call_takes_a_modification_of_what_was_shown(bot, reviewer, ran, behind, mail):
    reviewer.modifies(to="bob")
    behind(bot.client, mail, {"to": "ann"}, wait=False)

    assert (reviewer.shown, ran) == ([{"to": "ann", "number": 1}], [{"to": "bob", "number": 1}])


@pytest.mark.parametrize("behind", ADAPTERS)
def test_a_resumed_call_runs_with_what_was_shown_first(bot, reviewer, ran, behind, mail):
    for _ in range(2):
        behind(bot.client, mail, {"to": "ann"}, wait=False)

    assert reviewer.shown == ran
    assert len({each["number"] for each in ran}) == 2


def test_a_key_finds_its_call_whatever_a_factory_makes_but_not_with_other_arguments(
    bot, reviewer, ran, mail
):
    guarded = bot.client.guard("support", key="welcome")(mail)

    assert [guarded("ann"), guarded("ann")] == ["Sent.", "Sent."]
    with pytest.raises(ApiError, match="other arguments"):
        guarded("bob")
    assert ran == [{"to": "ann", "number": 1}]


@everywhere
def test_a_factory_does_not_fill_in_what_a_reviewer_removed(bot, reviewer, ran, behind, mail):
    reviewer.decision = lambda request: {"action": "modify", "args": {"to": "ann"}}

    assert "would turn number into a value" in behind(bot.client, mail, {"to": "ann"})
    assert ran == []


@everywhere
@pytest.mark.parametrize(
    ("changes", "paid"), [({}, [125]), ({"why": "late"}, [125]), ({"dollars": 50}, [])]
)
def test_a_validator_works_before_the_review_and_never_after_it(
    bot, reviewer, ran, behind, changes, paid
):
    def bill(dollars: Annotated[int, AfterValidator(lambda n: n + 25)], why: str) -> None:
        ran.append(dollars)

    if changes:
        reviewer.modifies(**changes)
    behind(bot.client, bill, {"dollars": 100, "why": "stay"})

    assert (reviewer.shown, ran) == ([{"dollars": 125, "why": "stay"}], paid)
    assert reviewer.asked == ["bill"]


@everywhere
def test_the_policy_judges_what_the_tool_would_get(bot, ran, behind):
    def refund(order_id: Annotated[str, AfterValidator(str.upper)]) -> None:
        ran.append(order_id)

    assert "under investigation" in behind(bot.client, refund, {"order_id": "barred"})
    assert ran == []


@everywhere
def test_a_reviewer_may_spell_a_value_another_way(bot, reviewer, ran, behind):
    def book(price: Decimal, at: datetime, seats: set[int]) -> None:
        ran.append((price, at, seats))

    reviewer.modifies(price=120, at="2031-05-02T08:00:00+00:00", seats=[9, 3])
    behind(bot.client, book, {"price": "480.10", "at": "2031-05-01T08:00:00Z", "seats": [1]})

    assert ran == [(Decimal(120), datetime(2031, 5, 2, 8, tzinfo=UTC), {3, 9})]


@pytest.mark.parametrize("behind", ADAPTERS)
def test_a_secret_and_an_iterable_reach_the_tool_whole(bot, reviewer, ran, behind):
    key = Field(default_factory=lambda: SecretStr("made"))

    def log_in(user: str, pin: SecretStr, hosts: Iterable[int], key: SecretStr = key) -> None:
        ran.append((user, pin.get_secret_value(), list(hosts), key.get_secret_value()))

    reviewer.modifies(user="bob")
    behind(bot.client, log_in, {"user": "ann", "pin": "8842", "hosts": [1, 2]})

    assert "8842" not in str(reviewer.shown)
    assert ran == [("bob", "8842", [1, 2], "made")]


def test_an_object_that_changes_while_its_request_waits_runs_as_shown(bot, reviewer, ran):
    target = Target(path="drafts")

    def approve_late(request):
        target.folder = "everything"
        return {"action": "approve"}

    def erase(target: Target) -> None:
        ran.append(target.folder)

    reviewer.decision = approve_late
    behind_guard(bot.client, erase, {"target": target})

    assert ran == ["drafts"]
