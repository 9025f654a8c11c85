import asyncio
import sys
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from agentconsole import Rejected, ToolError
from agentconsole.client import AsyncClient, Call, Client, Review, Unreachable
from tests.harness.programs import free_port, wait_until


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(order_id: str, amount: Decimal = Decimal(10)) -> Decimal:
        paid.append((order_id, amount))
        return amount

    return refund


def test_the_example_runs_changed_arguments_once_and_raises_a_rejection(
    bot, paid, refund, meanwhile, example, monkeypatch
):
    monkeypatch.setitem(sys.modules, "shop", SimpleNamespace(pay_back=lambda *a: str(refund(*a))))
    close_ticket = example("integrations", "@console.guard")["close_ticket"]

    first = meanwhile(close_ticket, "t-1", "A")
    second = meanwhile(close_ticket, "t-1", "B")
    kept, refused = bot.waiting(2)
    assert (kept.summary, kept.customer["id"]) == ("Refund $480.10 on order A", "c-17")
    assert kept.session == refused.session
    bot.decide(kept, "modify", args={"order_id": "A", "amount": "99.90"})
    bot.decide(refused, "reject", comment="Used")

    assert (first.result(60), second.result(60)) == ("99.90", "No refund (rejected): Used")
    assert close_ticket("t-1", "A") == "99.90"
    assert paid == [("A", Decimal("99.90"))]


def test_a_stored_result_comes_back_as_its_type(bot, paid, refund):
    guarded = bot.client.guard("support", key="{order_id}")(refund)

    assert [guarded("TINY"), guarded(order_id="TINY")] == [Decimal(10), Decimal(10)]
    assert len(paid) == 1


def test_an_async_method_gets_its_secret_and_hidden_arguments(bot, meanwhile):
    console = AsyncClient(bot.stack.url, bot.token)

    @dataclass
    class Till:
        name: str

        @console.guard("support", Review(summary="Use {pin}", secret=["pin"]), hidden=["db"])
        async def charge(self, db: object, pin: str, cents: int = 5):
            return self.name, db, pin, cents

    db = object()
    charged = meanwhile(asyncio.run, Till("front").charge(db, "8842"))
    (request,) = bot.waiting()
    assert (request.summary, request.args) == ("Use ••••••", {"pin": "••••••", "cents": 5})
    bot.decide(request, "approve")

    assert charged.result(60) == ("front", db, "8842", 5)


def test_nothing_runs_while_the_console_is_out_of_reach(paid, refund):
    nowhere = Client(f"http://127.0.0.1:{free_port()}", "token", retries=0)

    with pytest.raises(Unreachable, match="cannot be reached"):
        nowhere.guard("support")(refund)("TINY")
    assert paid == []


def test_nothing_runs_if_the_claim_cannot_be_made(bot, bad_line, paid, refund):
    bad_line.faults["start"] = [503, 502]

    with pytest.raises(Unreachable, match="502"):
        Client(bad_line.url, bot.token, retries=1).guard("support")(refund)("TINY")
    assert paid == []


def test_lost_answers_are_retried_with_no_second_effect(bot, bad_line, paid, refund):
    bad_line.faults |= {step: ["lose the answer"] for step in ("interrupts", "start", "outcome")}

    assert Client(bad_line.url, bot.token).guard("support")(refund)("TINY") == 10

    (request,) = bot.client.requests()
    assert not any(bad_line.faults.values())
    assert len(paid) == len(bot.stack.events(request.session, "call.started")) == 1
    assert bot.stack.events(request.session, "interrupt.opened") == []


def test_waiting_outlasts_an_outage(bot, bad_line, paid, refund, meanwhile):
    sent = meanwhile(bot.client.guard("support", key="k")(refund), "A")
    (request,) = bot.waiting()
    bad_line.faults[request.id] = [503]

    waited = meanwhile(Client(bad_line.url, bot.token, retries=0).wait, request.id)
    wait_until(lambda: not bad_line.faults[request.id])
    bot.decide(request, "approve")

    assert (waited.result(60).status, sent.result(60)) == ("approved", 10)


def test_giving_up_withdraws_the_request(bot, paid, refund):
    with pytest.raises(Rejected) as refusal:
        bot.client.guard("support", wait=0.1)(refund)("A")

    assert (refusal.value.outcome, paid) == ("cancelled", [])
    assert [each.status for each in bot.client.requests()] == ["cancelled"]


def test_a_tool_error_asks_nobody_and_any_other_exception_does(bot, meanwhile):
    @bot.client.guard("support", tool="refund")
    def fail(order_id: str, harmless: bool) -> str:
        raise ToolError("Closed") if harmless else ConnectionResetError("by the bank")

    with pytest.raises(ToolError, match="Closed"):
        fail("TINY", True)
    assert bot.client.requests(status="open") == []

    cut_off = meanwhile(fail, "TINY", False)
    bot.decide(*bot.waiting(kind="unknown_outcome"), "answer", value="Paid after all")
    assert cut_off.result(60) == "Paid after all"


def test_an_outage_never_hides_that_the_function_was_cut_off(bot, bad_line):
    @Client(bad_line.url, bot.token, retries=0).guard("support")
    def refund(order_id: str) -> None:
        bad_line.faults |= {"outcome": [503], "start": [503]}
        raise ConnectionResetError("by the bank")

    with pytest.raises(ConnectionResetError):
        refund("TINY")


def test_a_cancelled_task_reports_that_its_outcome_is_unknown(bot, meanwhile):
    @bot.client.guard("support")
    async def refund(order_id: str) -> None:
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        meanwhile(asyncio.run, refund("TINY")).result(60)

    assert "CancelledError" in bot.waiting(kind="unknown_outcome")[0].reason


def test_a_result_too_large_to_keep_is_returned_whole_and_still_recorded(bot):
    @bot.client.guard("support", key="k")
    def refund(order_id: str) -> str:
        return "x" * 1_100_000

    assert len(refund("TINY")) == 1_100_000
    assert refund("TINY").endswith("[Too large for the console to keep whole]")


class Folder(BaseModel):
    inner: "list[Folder]" = []


def test_a_recursive_type_is_still_reviewed(bot, meanwhile):
    @bot.client.guard("support")
    def remove(folder: Folder) -> int:
        return len(folder.inner)

    removed = meanwhile(remove, Folder(inner=[Folder()]))
    bot.decide(*bot.waiting(), "modify", args={"folder": {"inner": []}})

    assert removed.result(60) == 0


def test_a_partial_and_an_async_callable_object_can_be_guarded(bot, paid, refund, meanwhile):
    class Till:
        async def __call__(self, order_id: str) -> str:
            return order_id.lower()

    guard = bot.client.guard("support", tool="refund")

    assert guard(partial(refund, amount=Decimal(3)))("TINY") == 3
    assert meanwhile(asyncio.run, guard(Till())("TINY")).result(60) == "tiny"


def test_a_function_does_not_time_out_while_it_waits_for_a_request_inside_it(bot, meanwhile):
    @bot.client.guard("support")
    def pay() -> str:
        return "Paid."

    @bot.client.guard("support", Review(timeout=2), tool="refund")
    def delegate(order_id: str) -> str:
        return pay()

    done = meanwhile(delegate, "TINY")
    (inner,) = bot.waiting()
    # A later call with the same timeout shows when the outer one's would have run out.
    body = {"agent": "support", "conversation": "c", "key": "k", "tool": "refund", "timeout": 2}
    bot.client.start(bot.client.propose(Call(**body, args={"order_id": "TINY"})).id)
    (unreported,) = bot.waiting(kind="unknown_outcome")
    bot.decide(inner, "approve")

    assert done.result(60) == "Paid."
    unknown = [each.id for each in bot.client.requests() if each.kind == "unknown_outcome"]
    assert unknown == [unreported.id]
