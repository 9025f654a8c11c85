import asyncio

import httpx
import pytest

from agentconsole import ToolError, tool
from agentconsole.core.problems import Conflict
from agentconsole.providers import call
from sessions.log import events
from tests.harness.histories import assert_valid_for_both_providers
from tests.harness.programs import wait_until

REFUND = call("refund", order_id="7", amount="50")


@pytest.fixture
def had_unknown_outcome(console, shop):
    """A session whose approved refund hit a network timeout."""
    shop.failure = httpx.ReadTimeout("no answer")
    session = console.start(shop.agent(REFUND, "Done.", "Anything else?"))
    console.decide(console.request())
    return session


def test_a_write_that_raises_asks_a_person_and_the_model_cannot_try_again(
    console, shop, had_unknown_outcome
):
    request = console.request()
    assert (request.kind, request.args["amount"]) == ("unknown_outcome", "50")
    assert "ReadTimeout: no answer" in request.reason
    assert (len(shop.refunds), len(shop.model.requests)) == (1, 1)


@pytest.mark.parametrize(
    ("decision", "runs", "told"),
    [
        ({"action": "answer", "value": "Paid, ref 9"}, 1, "Paid, ref 9"),
        ({"action": "approve"}, 2, "Refunded 50"),
        ({"action": "reject"}, 1, "The call was cut off, and a reviewer reports that it failed."),
    ],
)
def test_a_person_settles_an_unknown_outcome(
    console, shop, had_unknown_outcome, decision, runs, told
):
    first_key = shop.context.idempotency_key
    console.decide(console.request(), **decision)
    assert (len(shop.refunds), shop.told()) == (runs, [told])
    assert shop.context.idempotency_key == first_key
    assert len(console.results(had_unknown_outcome)) == 1


def test_a_tool_error_means_that_nothing_happened(console, shop):
    shop.failure = ToolError("The order is closed")
    console.start(shop.agent(REFUND, "Sorry."))
    console.decide(console.request())
    assert (shop.told(), console.requests()) == (["The order is closed"], [])


@pytest.mark.parametrize("effect", ["read", "idempotent"])
def test_any_other_tool_that_raises_gives_an_error_result(console, shop, effect):
    broken = tool(effect=effect, name="broken")(lambda: 1 / 0)
    console.start(shop.agent(call("broken"), "Sorry.", tools=[broken]))
    for request in console.requests():
        console.decide(request)
    assert (shop.told(), console.requests()) == (["ZeroDivisionError: division by zero"], [])


def test_an_unknown_outcome_outlives_a_stop_and_the_history_stays_valid(
    console, shop, had_unknown_outcome
):
    console.cancel(had_unknown_outcome)
    assert (console.ending(had_unknown_outcome).reason, had_unknown_outcome.status) == (
        "cancelled",
        "waiting",
    )

    console.send(had_unknown_outcome, "Hello?")
    assert "not known whether" in shop.told()[0]
    assert_valid_for_both_providers(shop.model.requests[-1])

    console.decide(console.request(), "answer", value="Paid")
    assert console.send(had_unknown_outcome, "And now?").status == "idle"
    assert (shop.told(), len(shop.refunds)) == (["Paid"], 1)


def test_a_person_can_run_it_again_after_a_stop(console, shop, had_unknown_outcome):
    console.cancel(had_unknown_outcome)
    console.decide(console.request())
    assert (len(shop.refunds), console.results(had_unknown_outcome)[0].outcome) == (2, "ok")
    assert len(shop.model.requests) == 1


@pytest.fixture
def timed_out(console, shop):
    shop.refund.timeout = 0.05
    shop.may_finish.clear()
    session = console.start(shop.agent(REFUND, "Done."))
    console.decide(console.request())
    return session


def test_a_late_result_settles_the_unknown_outcome_of_a_write_that_timed_out(
    console, shop, timed_out
):
    request = console.request()
    assert "0.05 seconds" in request.reason
    assert shop.context.cancelled

    shop.may_finish.set()
    wait_until(lambda: console.status(timed_out) == "idle")

    assert (shop.told(), len(shop.refunds)) == (["Refunded 50"], 1)
    with pytest.raises(Conflict):
        console.decide(request)


def test_a_result_that_comes_after_the_decision_is_noted_and_changes_nothing(
    console, shop, timed_out
):
    console.decide(console.request(), "reject")
    shop.may_finish.set()

    (late,) = wait_until(lambda: console.events(timed_out, events.CallReportedLate))
    assert late.result == "Refunded 50"
    assert [each.outcome for each in console.results(timed_out)] == ["error"]


def test_a_read_that_times_out_is_cancelled_and_gives_an_error(console, shop):
    cancelled = []

    @tool(effect="read", timeout=0.2)
    async def slow():
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.append(True)

    console.start(shop.agent(call("slow"), "Sorry.", tools=[slow]))
    assert shop.told() == ["It did not finish within 0.2 seconds."]
    assert wait_until(lambda: cancelled)
