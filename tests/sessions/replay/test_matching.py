"""An operation is found again by what it is, whatever the timing or the path."""

import asyncio
import itertools
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from agentconsole import Context, tool, workflow
from agentconsole.sdk.operations import GO_ON, REUSE, STOP


def answer(run, text, value=True):
    next(each for each in run.requests if each.summary == text).answer(value)


class Opaque:
    """Nothing that a step can be recognised by."""

    def __init__(self, name):
        self.name = name


async def in_a_group(*branches):
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in branches]
    return [task.result() for task in tasks]


def keeping_errors(*branches):
    return asyncio.gather(*branches, return_exceptions=True)


@pytest.mark.parametrize("together", [asyncio.gather, keeping_errors, in_a_group])
def test_each_branch_pays_once_and_as_soon_as_it_is_answered(kit, together):
    paid, delays = [], itertools.cycle([0.03, 0, 0, 0.03])

    @workflow
    async def both(ctx: Context, message: str):
        async def one(invoice):
            await ctx.aask(invoice.name, answer=bool)
            await asyncio.sleep(next(delays))
            return await ctx.astep("pay", lambda: paid.append(invoice.name) or invoice.name)

        return await together(one(Opaque("A")), one(Opaque("B")))

    run = kit.start(both, "Go")
    answer(run, "B")
    assert paid == ["B"]
    answer(run, "A")
    assert (paid, run.answer) == (["B", "A"], '["A","B"]')


@pytest.mark.parametrize("pool", ["threads", "own loop"])
def test_branches_that_user_code_runs_itself_pay_once(kit, pool):
    paid = []

    @workflow
    def both(ctx: Context, message: str):
        def one(invoice):
            ctx.ask(invoice, answer=bool)
            return ctx.step("pay", lambda: paid.append(invoice) or invoice)

        async def awaited(invoice):
            await ctx.aask(invoice, answer=bool)
            return await ctx.astep("pay", lambda: paid.append(invoice) or invoice)

        async def main():
            return await asyncio.gather(*map(awaited, "AB"))

        if pool == "own loop":
            return asyncio.run(main())
        with ThreadPoolExecutor() as threads:
            return list(threads.map(one, "AB"))

    run = kit.start(both, "Go")
    while run.requests:
        max(run.requests, key=lambda each: each.summary).answer(True)
    assert (sorted(paid), run.answer) == (["A", "B"], '["A","B"]')


@pytest.mark.parametrize("swaps", [False, True], ids=["same start", "another start"])
def test_a_race_has_the_same_winner_on_every_run(kit, swaps):
    booked, runs = [], []

    @workflow
    async def quickest(ctx: Context, message: str):
        quotes = [
            ctx.astep("slow", lambda: time.sleep(0.5) or "slow", effect="read"),
            ctx.astep("quick", lambda: "quick", effect="read"),
        ]
        runs.append(True)
        started = quotes[::-1] if swaps and len(runs) % 2 else quotes
        order = [
            await each for each in asyncio.as_completed(list(map(asyncio.create_task, started)))
        ]
        await ctx.astep(f"book {order[0]}", lambda: booked.append(order[0]))
        for _ in range(4):
            await ctx.aask("Go on?", answer=bool)
        return order

    run = kit.start(quickest, "Go")
    for _ in range(4):
        answer(run, "Go on?")
    assert (booked, run.answer) == (["quick"], '["quick","slow"]')


def test_a_branch_that_waits_for_a_paused_one_does_not_hang_the_run(kit):
    @workflow
    async def limited(ctx: Context, message: str):
        one_at_a_time = asyncio.Lock()

        async def one(name):
            async with one_at_a_time:
                return await ctx.aask(name)

        return await asyncio.gather(one("A"), one("B"))

    run = kit.start(limited, "Go")
    run.request.answer("a")
    run.request.answer("b")
    assert run.answer == '["a","b"]'


def test_cleaning_up_at_a_pause_runs_no_tool(kit):
    released = []
    release = tool(name="release", effect="read")(lambda: released.append(1))

    @workflow
    def careful(ctx: Context, message: str):
        try:
            ctx.ask("Sure?")
        finally:
            ctx.call(release)

    run = kit.start(careful, "Go")
    assert released == []
    run.request.answer("Yes")
    assert released == [1]


def test_a_step_that_captures_a_new_value_on_every_run_is_still_found(kit):
    sent = []

    @workflow
    def tracked(ctx: Context, message: str):
        for _ in range(2):
            trace = uuid.uuid4().hex
            ctx.step("send", lambda: sent.append(trace))  # noqa: B023
            ctx.ask("Go on?")

    run = kit.start(tracked, "Go")
    run.request.answer("Yes")
    run.request.answer("Yes")
    assert (len(sent), run.status) == (2, "idle")


def test_a_loop_that_comes_back_in_another_order_asks_and_pays_each_once(kit):
    paid, invoices = [], ["A", "B", "C"]

    @workflow
    def each(ctx: Context, message: str):
        receipts = {}
        for invoice in invoices:
            receipts[invoice] = ctx.step("pay", lambda: paid.append(invoice) or invoice)  # noqa: B023
            ctx.ask(f"After {invoice}", answer=bool)
        return sorted(receipts.items())

    run = kit.start(each, "Go")
    invoices.reverse()
    run.request.answer(True)
    assert (run.request.code, paid) == ("replay_reordered", ["A"])
    while run.requests:
        run.request.answer(GO_ON if run.request.code.startswith("replay") else True)
    assert (paid, run.answer) == (["A", "C", "B"], '[["A","A"],["B","B"],["C","C"]]')


@pytest.mark.parametrize(
    ("choice", "ledger", "status"),
    [(STOP, ["card"], "failed"), (GO_ON, ["card", "wire"], "idle")],
)
def test_another_path_to_a_write_is_put_to_a_person(kit, choice, ledger, status):
    paid, ways = [], ["card"]

    @workflow
    def pay(ctx: Context, message: str):
        ctx.step(ways[0], lambda: paid.append(ways[0]) or "receipt 7")
        ctx.ask("Done?")

    run = kit.start(pay, "Go")
    ways[0] = "wire"
    run.request.answer("Yes")
    assert "card (result: receipt 7). Now it is about to run: wire" in run.request.reason
    run.request.answer(choice)
    assert (paid, run.status) == (ledger, status)
    if choice == STOP:
        run.retry()
        assert run.request.code == "replay_skipped_write"


def test_a_call_with_a_timestamp_in_it_is_not_paid_again_by_a_rule(kit):
    paid = []
    pay = tool(name="pay")(lambda at: paid.append(at) or "paid")

    @workflow(tools=[pay])
    def stamped(ctx: Context, message: str):
        return [ctx.call(pay, at=time.time_ns()), ctx.ask("Done?")]

    kit.add(stamped)
    kit.rule("allow", tool="pay")
    run = kit.start(stamped, "Go")
    run.request.answer("Yes")
    run.request.answer(REUSE)
    assert (len(paid), run.answer) == (1, '["paid","Yes"]')


def test_a_finished_write_is_not_dropped_in_silence(kit):
    is_due = [True]

    @workflow
    def forgetful(ctx: Context, message: str):
        if is_due[0]:
            ctx.step("pay", lambda: is_due.insert(0, False))
        ctx.ask("Done?")
        return "Nothing was due."

    run = kit.start(forgetful, "Go")
    run.request.answer("Yes")
    assert (run.answer, run.request.code) == (None, "replay_skipped_write")
    run.request.answer(GO_ON)
    assert run.answer == "Nothing was due."


def test_a_read_that_recovers_does_not_add_a_write_to_its_fallback(kit):
    paid, errors = [], [ConnectionError()]

    def rate():
        if errors:
            raise errors.pop()

    @workflow
    def fallback(ctx: Context, message: str):
        way = "by hand"
        with suppress(ConnectionError):
            ctx.step("rate", rate, effect="read")
            way = "online"
        ctx.step(way, lambda: paid.append(way))
        ctx.ask("Done?")

    run = kit.start(fallback, "Go")
    run.request.answer("Yes")
    assert (paid, run.request.code) == (["by hand"], "replay_skipped_write")
