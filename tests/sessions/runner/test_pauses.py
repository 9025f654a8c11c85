import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel, field_validator

from agentconsole import (
    Context,
    Image,
    Region,
    Rejected,
    Table,
    ToolError,
    tool,
    workflow,
)
from agentconsole.providers import ScriptedModel, call
from sessions import actions, files
from tests.harness.programs import wait_until


class Offer(BaseModel):
    limit: Decimal
    until: date

    @field_validator("limit")
    @classmethod
    def is_round(cls, limit):
        if limit % 100:
            raise ValueError("must be a multiple of 100")
        return limit


@dataclass
class Score:
    points: int
    offer: Offer


def answer(console, value):
    console.decide(console.request(), "answer", value=value)


def test_a_workflow_pauses_and_gets_its_steps_and_answers_back_as_themselves(console):
    scored, seen = [], []
    score = Score(680, Offer(limit=Decimal("500.00"), until=date(2027, 1, 2)))

    @workflow
    def credit(ctx: Context, message: str):
        stored = ctx.step("score", lambda: scored.append(message) or score)
        offer = ctx.ask("Borderline", answer=Offer, code="borderline", priority="high")
        seen.extend([stored, offer])
        return f"Limit {offer.limit}"

    session = console.start(credit, "Application 4")
    request = console.request()
    assert (request.kind, request.code, request.priority) == ("question", "borderline", "high")
    assert set(request.schema["properties"]) == {"limit", "until"}
    answer(console, {"limit": "300", "until": "2027-03-04"})

    assert scored == ["Application 4"]
    assert seen == [score, Offer(limit=Decimal(300), until=date(2027, 3, 4))]
    assert (console.ending(session).reason, console.ending(session).text) == (
        "completed",
        "Limit 300",
    )


def test_an_answer_that_a_validator_refuses_is_asked_for_again(console):
    session = console.start(
        workflow(name="w")(lambda ctx, _: ctx.ask("Limit?", answer=Offer).limit)
    )
    answer(console, {"limit": "250", "until": "2027-03-04"})
    assert "multiple of 100" in console.request().reason
    answer(console, {"limit": "200", "until": "2027-03-04"})
    assert "200" in console.ending(session).text


def test_a_yes_is_never_replayed_for_a_changed_question(console):
    amount, paid = [50], []

    @workflow
    def pay(ctx: Context, message: str):
        if ctx.ask(f"Pay ${amount[0]}?", answer=bool):
            ctx.step("pay", lambda: paid.append(amount[0]))

    console.start(pay)
    amount[0] = 5000
    answer(console, True)
    assert (paid, console.request().reason) == ([], "Pay $5000?")
    answer(console, True)
    assert paid == [5000]


@pytest.mark.parametrize("caught", [Exception, BaseException])
def test_user_code_cannot_swallow_a_pause(console, caught):
    paid = []

    @workflow
    def careless(ctx: Context, message: str):
        with suppress(caught):
            ctx.ask("Sure?", answer=bool)
        ctx.step("pay", lambda: paid.append(1))

    assert (console.start(careless).status, paid) == ("waiting", [])


def test_a_write_that_paused_is_entered_again_with_one_approval(console, shop):
    done = []

    @tool
    def ship(ctx: Context, order_id: str):
        ctx.step("reserve", lambda: done.append("reserve"))
        courier = ctx.ask("Which courier?")
        ctx.step("book", lambda: done.append(courier))
        return "Shipped"

    console.start(shop.agent(call("ship", order_id="7"), "Done.", tools=[ship]))
    console.decide(console.request())
    answer(console, "Post")
    assert (done, shop.told()) == (["reserve", "Post"], ["Shipped"])


def test_the_model_is_told_which_steps_ran_before_a_rejection(console, shop):
    @tool
    def ship(ctx: Context):
        ctx.step("reserve", lambda: None)
        ctx.ask("Go on?")

    console.start(shop.agent(call("ship"), "Done.", tools=[ship]))
    console.decide(console.request())
    console.decide(console.request(), "reject", comment="No stock")
    assert "No stock\nThese parts of it were completed before that: reserve." in shop.told()[0]


def test_several_open_questions_are_answered_in_any_order(console):
    @workflow
    async def both(ctx: Context, message: str):
        async def slow():
            await asyncio.sleep(0.05)
            return "step"

        return await asyncio.gather(
            ctx.aask("A?", code="a"), ctx.aask("B?", code="b"), ctx.astep("slow", slow)
        )

    session = console.start(both)
    first, second = console.requests()
    console.decide(second, "answer", value="2")
    assert console.requests() == [first]
    console.decide(first, "answer", value="1")
    assert console.ending(session).text == '["1","2","step"]'
    assert len(console.requests(status=None)) == 2


def test_a_step_can_pause_and_hides_its_questions_once_it_is_done(console):
    @workflow
    def nested(ctx: Context, message: str):
        inner = ctx.step("outer", lambda: ctx.ask("Inner?"))
        return inner + ctx.ask("After?")

    session = console.start(nested)
    answer(console, "a")
    answer(console, "b")
    assert console.ending(session).text == "ab"


def test_a_call_from_code_passes_the_gate_and_a_rejection_raises(console, shop):
    @workflow
    def refunds(ctx: Context, message: str):
        order = ctx.call(shop.find_order, order_id="7")
        first = ctx.call(shop.refund, order_id="7", amount=order["total"] / 2)
        try:
            ctx.call(shop.refund, order_id="7", amount=1)
        except Rejected as refusal:
            return f"{first}; {refusal.comment}"

    session = console.start(refunds)
    console.decide(console.request(), "modify", args={"order_id": "7", "amount": "200"})
    console.decide(console.request(), "reject", comment="Enough")
    assert console.ending(session).text == "Refunded 200; Enough"
    assert (shop.lookups, shop.refunds) == (["7"], [200])


@pytest.mark.parametrize(
    ("decision", "runs", "text"),
    [({"action": "answer", "value": "ref-9"}, 1, "ref-9"), ({"action": "approve"}, 2, "ref-2")],
)
def test_a_write_step_that_raises_has_an_unknown_outcome(console, decision, runs, text):
    attempts = []

    def pay():
        attempts.append(1)
        if len(attempts) == 1:
            raise httpx.ReadTimeout("no answer")
        return "ref-2"

    session = console.start(workflow(name="w")(lambda ctx, _: ctx.step("pay", pay)))
    assert (console.request().kind, console.request().tool) == ("unknown_outcome", "pay")
    console.decide(console.request(), **decision)
    assert (len(attempts), console.ending(session).text) == (runs, text)


def test_a_step_that_times_out_is_settled_by_its_late_result(console, shop):
    shop.may_finish.clear()
    slow = lambda: shop.refund(None, "7", 5)  # noqa: E731
    session = console.start(workflow(name="w")(lambda ctx, _: ctx.step("pay", slow, timeout=0.05)))
    assert console.request().kind == "unknown_outcome"
    shop.may_finish.set()
    wait_until(lambda: console.status(session) == "idle")
    assert (console.ending(session).text, shop.refunds) == ("Refunded 5", [5])


@pytest.mark.parametrize("error", [ToolError("Closed"), KeyError("Closed")])
def test_retry_goes_on_from_the_step_that_failed(console, error):
    done, errors = [], [error]

    def fetch():
        if errors:
            raise errors.pop()

    @workflow
    def fragile(ctx: Context, message: str):
        ctx.step("pay", lambda: done.append("pay"))
        ctx.step("fetch", fetch, effect="read")

    session = console.start(fragile)
    assert (session.status, "Closed" in console.ending(session).detail) == ("failed", True)
    actions.retry(session.id, by=console.person())
    assert (console.settle(session).status, done) == ("idle", ["pay"])


def test_a_value_that_cannot_be_stored_fails_at_once_and_names_its_step(console):
    runs = []
    session = console.start(
        workflow(name="w")(lambda ctx, _: ctx.step("connect", lambda: runs.append(1) or object()))
    )
    assert (
        "'connect' ran, but its result cannot be kept: a object" in console.ending(session).detail
    )
    actions.retry(session.id, by=console.person())
    assert (console.settle(session).status, runs) == ("failed", [1])


def test_a_large_value_comes_back_whole(console):
    @workflow
    async def large(ctx: Context, message: str):
        rows = await ctx.astep("load", lambda: list(range(50_000)))
        await ctx.aask("Go on?")
        return sum(rows)

    session = console.start(large)
    answer(console, "yes")
    assert console.ending(session).text == str(sum(range(50_000)))


def test_a_callback_may_come_before_or_after_it_is_awaited(console):
    @workflow
    def bank(ctx: Context, message: str):
        return [ctx.receive("paid", answer=Decimal), ctx.receive("signed"), ctx.receive("paid")]

    session = console.start(bank)
    for name, value in [("signed", {"by": "A"}), ("paid", "1.50"), ("paid", 2)]:
        assert (console.status(session), console.requests()) == ("waiting", [])
        actions.deliver_callback(session.id, name, value, by=console.person("service"))
        console.settle()
    assert console.ending(session).text == '["1.50",{"by":"A"},2]'


def test_a_workflow_asks_a_model_once_and_counts_its_tokens(console):
    model = ScriptedModel(["A draft."])

    @workflow(model=model)
    def drafting(ctx: Context, message: str):
        return ctx.ask("Send it?", default=ctx.generate(message))

    session = console.start(drafting)
    assert console.request().default == "A draft."
    answer(console, "Final.")
    assert (len(model.requests), console.settle(session).output_tokens > 0) == (1, True)


def test_evidence_is_stored_with_the_question(console):
    shown = [
        Table([{"due": date(2027, 1, 2)}]),
        Image("a.png", b"png", regions=[Region(0, 0, 1, 1)]),
    ]

    @workflow
    async def inspect(ctx: Context, message: str):
        return await ctx.aask("A defect?", answer=bool, evidence=shown)

    session = console.start(inspect)
    table, image = console.request().exhibits
    assert (table.rows, image.regions) == ([{"due": "2027-01-02"}], [Region(0, 0, 1, 1)])
    assert files.load(session.id, image.file.key).content == b"png"
    answer(console, False)
    assert console.ending(session).text == "false"


def test_a_fork_of_a_workflow_keeps_its_steps_and_asks_its_questions_afresh(console):
    done = []

    @workflow
    def pay(ctx: Context, message: str):
        ctx.step("score", lambda: done.append("score"))
        ctx.ask("Pay?", answer=bool)
        ctx.ask("Really?", answer=bool)
        ctx.step("pay", lambda: done.append("pay"))

    original = console.start(pay)
    answer(console, True)
    fork = console.settle(actions.fork(original.id, by=console.person("supervisor")))
    assert (console.request(fork).reason, console.request(original).reason) == ("Pay?", "Really?")
    assert done == ["score"]


def test_a_blocking_pause_in_async_code_says_what_to_use(console):
    @workflow
    async def mistaken(ctx: Context, message: str):
        ctx.ask("Sure?")

    assert "aask" in console.ending(console.start(mistaken)).detail
