import asyncio
import threading

import pytest

from agentconsole import Agent, Context, ask_operator, hand_over, tool
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.providers import call
from agentconsole.sdk.model import TextDelta
from sessions import actions
from sessions.log import events, wake
from tests.harness.histories import assert_valid_for_both_providers
from tests.harness.programs import wait_until

REFUND = call("refund", order_id="7", amount="50")


def reasons(console, session):
    return [each.reason for each in console.events(session, events.TurnFinished)]


def test_stop_reaches_a_stream_in_another_process_and_keeps_its_text(console):
    streaming, cancelled = threading.Event(), threading.Event()

    class Endless:
        name = "endless"

        async def complete(self, request, on_progress):
            on_progress(TextDelta("Let me"))
            streaming.set()
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.set()

    session = console.start(Agent(name="slow", model=Endless()), settle=False)
    assert streaming.wait(60)
    wake.send_with(None)  # only the database joins two processes
    console.cancel(session)

    assert cancelled.wait(60)
    assert (console.ending(session).reason, console.ending(session).text) == ("cancelled", "Let me")
    assert console.events(session, events.AgentReplied)[0].partial


def test_stop_cancels_async_reads_and_tells_blocking_ones(console, shop):
    entered, noticed = threading.Barrier(3, timeout=60), []

    @tool(effect="read")
    async def awaiting():
        try:
            await asyncio.to_thread(entered.wait)
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            noticed.append("async")
            raise

    @tool(effect="read")
    def blocking(ctx: Context):
        entered.wait()
        wait_until(lambda: ctx.cancelled)
        noticed.append("blocking")

    agent = shop.agent([call("awaiting"), call("blocking")], tools=[awaiting, blocking])
    session = console.start(agent, settle=False)
    entered.wait()
    console.cancel(session)

    assert [each.outcome for each in console.results(session)] == ["cancelled"] * 2
    wait_until(lambda: len(noticed) == 2)


def test_stop_leaves_a_running_write_to_finish_and_records_it(console, shop):
    session = console.start(shop.agent(REFUND, "Never said."))
    shop.may_finish.clear()
    console.decide(console.request(), settle=False)
    assert shop.entered.wait(60)

    console.cancel(session, settle=False)
    wait_until(lambda: shop.context.cancelled)
    shop.may_finish.set()
    console.settle()

    assert [(r.outcome, r.result) for r in console.results(session)] == [("ok", "Refunded 50")]
    assert (reasons(console, session), len(shop.model.requests)) == (["cancelled"], 1)


def test_stop_lets_a_running_write_take_its_remaining_steps(console, shop):
    moves, entered = [], threading.Event()

    @tool
    def transfer(ctx: Context):
        ctx.step("debit", lambda: moves.append("debit"))
        entered.set()
        wait_until(lambda: ctx.cancelled)
        ctx.step("credit", lambda: moves.append("credit"))

    session = console.start(shop.agent(call("transfer"), tools=[transfer]))
    console.decide(console.request(), settle=False)
    assert entered.wait(60)
    console.cancel(session)
    assert (moves, console.results(session)[0].outcome) == (["debit", "credit"], "ok")


def test_a_decision_after_stop_is_too_late_and_runs_nothing(console, shop):
    session = console.start(shop.agent(REFUND, "Hello again."))
    request = console.request()
    console.cancel(session)

    with pytest.raises(Conflict):
        console.decide(request)
    console.send(session, "Hello?")
    assert (shop.refunds, shop.told()) == ([], ["Not run, because the turn was stopped."])
    assert_valid_for_both_providers(shop.model.requests[-1])


def test_an_approved_call_that_has_not_started_is_stopped_too(console, shop):
    session = console.start(shop.agent(REFUND))
    wake.send_with(None)
    console.decide(console.request(), settle=False)
    console.cancel(session)
    assert (shop.refunds, reasons(console, session)) == ([], ["cancelled"])


def test_a_turn_that_is_stopped_before_it_starts_still_has_an_end(console, shop):
    wake.send_with(None)
    session = console.cancel(console.start(shop.agent("Hi."), settle=False))
    assert (reasons(console, session), shop.model.requests) == (["cancelled"], [])
    assert console.cancel(session).last_seq == 3


def test_a_queued_message_is_read_at_the_next_step_and_is_no_answer(console, shop):
    session = console.start(shop.agent(REFUND, "Done."))
    console.send(session, "yes, approve")
    assert (session.status, shop.refunds) == ("waiting", [])

    console.decide(console.request())
    texts = [message.text for message in shop.model.requests[-1].messages]
    assert texts == ["Hello", "", "Refunded 50", "yes, approve"]
    assert reasons(console, session) == ["completed"]


def test_a_message_that_arrives_during_the_final_reply_starts_a_turn(console, shop):
    asked, sent = threading.Event(), threading.Event()

    async def slowly(request):
        asked.set()
        await asyncio.to_thread(sent.wait, 60)
        return "First."

    session = console.start(
        shop.agent(lambda r: slowly if len(r.messages) == 1 else "Second."), settle=False
    )
    assert asked.wait(60)
    console.send(session, "Also this", settle=False)
    sent.set()
    console.settle()

    assert [m.text for m in shop.model.requests[-1].messages] == ["Hello", "First.", "Also this"]
    assert reasons(console, session) == ["completed", "completed"]


@pytest.mark.parametrize(("agent", "message"), [("preempt", None), ("queue", "preempt")])
def test_a_preempting_message_withdraws_the_requests_and_starts_over(console, shop, agent, message):
    script = call("find_order", order_id="7"), REFUND, "Cancelled it."
    session = console.start(shop.agent(*script, if_busy=agent))
    console.send(session, "I changed my mind", if_busy=message)

    assert reasons(console, session) == ["preempted", "completed"]
    assert [each.status for each in console.requests(status=None)] == ["cancelled"]
    assert shop.model.requests[-1].messages[-1].text == "I changed my mind"
    assert (shop.lookups, shop.refunds) == (["7"], [])


def test_a_fork_closes_pending_calls_and_inherits_no_approval(console, shop):
    original = console.start(shop.agent(REFUND, REFUND, "Done."))
    console.decide(console.request())
    approved_at = [each.type for each in console.events(original)].index("interrupt.resolved") + 1
    still_open = console.request(original)

    for at in (approved_at - 1, approved_at, approved_at + 1):
        fork = console.settle(actions.fork(original.id, by=console.person("supervisor"), at=at))
        assert shop.told()[0].startswith("Not run in this session")
        assert (console.request(fork).kind, len(shop.refunds)) == ("approval", 1)
    assert console.request(original) == still_open
    assert console.requests(original, None)[0].status == "approved"


def test_a_fork_at_any_event_goes_on_with_a_valid_history(console, shop):
    original = console.start(shop.agent([call("find_order", order_id="7"), REFUND], "Done."))
    console.decide(console.request())
    supervisor, last = console.person("supervisor"), console.settle(original).last_seq

    for at in range(1, last + 1):
        fork = console.settle(actions.fork(original.id, by=supervisor, at=at))
        assert console.events(fork)[:at] == console.events(original)[:at]
        assert fork.status == ("waiting" if at <= 2 else "idle")
    for request in shop.model.requests:
        assert_valid_for_both_providers(request)
    assert len(shop.refunds) == 1
    with pytest.raises(Invalid, match=f"from 1 to {last}"):
        actions.fork(original.id, by=supervisor, at=last + 1)


def test_the_model_can_ask_an_operator_to_choose(console, shop):
    question = call("ask_operator", question="Which depot?", choices=["North", "South"])
    console.start(shop.agent(question, "Done.", tools=[ask_operator]))
    with pytest.raises(Invalid):
        console.decide(console.request(), "answer", value="East")
    console.decide(console.request(), "answer", value="South")
    assert shop.told() == ["South"]


def test_a_person_takes_over_answers_the_customer_and_hands_back(console, shop):
    operator = console.person("operator")
    session = console.start(shop.agent(REFUND, "unused", "The voucher is on its way."))
    actions.take_over(session.id, by=operator)
    assert (console.send(session, "Anyone there?").status, console.requests()) == ("waiting", [])
    with pytest.raises(Conflict, match="operator has this conversation"):
        actions.answer_customer(session.id, "Hi", by=console.person("operator2"))

    actions.answer_customer(session.id, "Yes, I am.", by=operator)
    assert (console.ending(session).reason, console.ending(session).text) == (
        "completed",
        "Yes, I am.",
    )
    actions.hand_back(session.id, by=operator, note="Offer a voucher.")
    assert (console.settle(session).status, len(shop.model.requests)) == ("idle", 1)

    console.send(session, "Thanks")
    *_, answer, note, thanks = (m.text for m in shop.model.requests[-1].messages)
    assert (answer, thanks) == ("Yes, I am.", "Thanks")
    assert "Offer a voucher." in note
    assert_valid_for_both_providers(shop.model.requests[-1])


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_the_agent_can_ask_for_a_person_to_take_over(console, shop, action):
    agent = shop.agent(call("hand_over", reason="Upset"), "I will help.", tools=[hand_over])
    session = console.start(agent)
    assert console.request().kind == "hand_over"
    console.decide(console.request(), action)

    if action == "approve":
        assert (console.settle(session).taken_over_by, session.status) == ("operator", "waiting")
        actions.hand_back(session.id, by=console.person("operator"))  # the customer still waits
    assert console.ending(console.settle(session)).text == "I will help."
