import json
from decimal import Decimal

import pytest
from pydantic import Field

from agentconsole import Context, Customer, ToolError, tool
from agentconsole.providers import call
from agentconsole.sdk.model import ModelError, Reply, ToolCall
from sessions import actions, files, registry
from sessions.log import events
from sessions.models import EventRow, Session
from tests.harness.histories import assert_valid_for_both_providers

REFUND = call("refund", order_id="7", amount="50.00")


def test_a_read_runs_unasked_and_a_write_waits_for_its_approval(console, shop):
    session = console.start(shop.agent(call("find_order", order_id="7"), REFUND, "Done."))
    assert (session.status, session.lease_until, session.due_at) == ("waiting", None, None)
    assert (shop.lookups, shop.refunds) == (["7"], [])
    assert console.request().summary == "Refund $50.00 on order 7"

    console.decide(console.request(), comment="Fine")

    assert shop.refunds == [Decimal("50.00")]
    assert shop.told() == ['{"id":"7","total":"480.00"}', "Refunded 50.00"]
    assert (shop.context.approval.by, shop.context.approval.comment) == (("operator",), "Fine")
    assert console.ending(session) == events.TurnFinished(reason="completed", text="Done.")
    assert console.status(session) == "idle"


def test_the_model_is_told_of_a_modification_and_its_own_message_is_kept(console, shop):
    console.start(shop.agent(REFUND, "Done."))
    args = {"order_id": "7", "amount": "20"}
    console.decide(console.request(), "modify", args=args, comment="Only the case")

    assert shop.refunds == [Decimal(20)]
    assert shop.told() == [
        'A reviewer changed the arguments, and the call ran with: amount = "20". '
        "Their comment: Only the case\nResult:\nRefunded 20"
    ]
    _, reply, _ = shop.model.requests[-1].messages
    assert reply.calls[0].arguments == REFUND.arguments


def test_a_call_like_one_rejected_in_this_turn_is_refused_with_nobody_asked(console, shop):
    respelt = ToolCall("refund", '{"amount": 50.00, "order_id": "7"}')
    session = console.start(shop.agent(REFUND, respelt, "Sorry.", REFUND))
    console.decide(console.request(), "reject", comment="Too late")

    assert shop.told() == ["Not run: a reviewer rejected this call. Their comment: Too late"] * 2
    assert (shop.refunds, len(console.requests(status=None))) == ([], 1)
    console.send(session, "Please ask again")
    assert len(console.requests()) == 1


def test_an_approval_does_not_carry_over_to_a_call_with_the_same_id(console, shop):
    reused = ToolCall("refund", REFUND.arguments, id="call_1")
    console.start(shop.agent(reused, reused, "Done."))
    console.decide(console.request())
    assert (len(shop.refunds), len(console.requests())) == (1, 1)

    console.decide(console.request(), "reject")
    assert len(shop.refunds) == 1
    assert_valid_for_both_providers(shop.model.requests[-1])


def test_what_the_reviewer_saw_is_what_runs_to_the_last_digit(console, shop):
    got = []
    tickets = iter(range(100))

    @tool
    def pay(account: int, amount: Decimal, ticket: int = Field(default_factory=tickets.__next__)):
        got.append((account, amount, ticket))

    written = '{"account": "9007199254740993", "amount": 12345678901234567890.10}'
    console.start(shop.agent(ToolCall("pay", written), "Done.", tools=[pay]))
    shown = console.request().args
    console.decide(console.request())

    assert shown == {"account": 9007199254740993, "amount": "12345678901234567890.10", "ticket": 0}
    assert got == [(9007199254740993, Decimal("12345678901234567890.10"), 0)]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("refnud"), "There is no tool named 'refnud'. The tools are: find_order, refund."),
        (call("refund", order_id="7", amount="lots"), "amount: Input should be a valid decimal"),
        (call("refund", order_id="7"), "amount: Field required"),
        (call("refund", order_id="7", amount=1, force=True), "force: Extra inputs"),
        (ToolCall("refund", '{"order_id": "7", "amount": 5'), "not valid JSON"),
        (ToolCall("refund", '{"order_id": "7", "amount": NaN}'), "not a finite number"),
        (ToolCall("refund", "[1]"), "do not fit"),
        (Reply(calls=[REFUND], truncated=True), "hit the token limit"),
    ],
)
def test_an_unfit_call_goes_back_to_the_model_and_nobody_is_asked(console, shop, reply, told):
    session = console.start(shop.agent(reply, "Sorry."))
    assert told in shop.told()[0]
    assert (session.status, shop.refunds, console.requests(status=None)) == ("idle", [], [])


def test_a_check_gives_facts_and_runs_again_just_before_the_tool(console, shop):
    balance, paid = [Decimal(100)], []

    def enough(amount):
        if amount > balance[0]:
            raise ToolError("Not enough money")
        return {"balance": balance[0]}

    @tool(check=enough)
    def pay(amount: int):
        paid.append(amount)

    console.start(shop.agent(call("pay", amount=500), call("pay", amount=80), "No.", tools=[pay]))
    assert [each.facts for each in console.requests(status=None)] == [{"balance": 100}]
    balance[0] = Decimal(10)
    console.decide(console.request())

    assert (paid, shop.told()) == ([], ["Not enough money"] * 2)


def test_a_check_that_crashes_refuses_the_call(console, shop):
    @tool(check=lambda: 1 / 0)
    def pay():
        raise AssertionError

    console.start(shop.agent(call("pay"), "No.", tools=[pay]))
    assert shop.told() == ["The check failed: ZeroDivisionError: division by zero"]


def test_a_tool_whose_schema_changed_while_it_waited_gets_a_fresh_request(console, shop):
    console.start(shop.agent(REFUND, "Done."))
    old = console.request()

    @tool
    def refund(order_id: str, amount: Decimal, to: str = "voucher"):
        shop.refunds.append(to)

    shop.refund = refund
    console.add(shop.agent(REFUND, "Done."))
    console.decide(old)

    assert shop.refunds == []
    assert console.request().args["to"] == "voucher"
    console.decide(console.request())
    assert shop.refunds == ["voucher"]


def test_a_tool_or_agent_that_was_removed_while_it_waited_fails_clearly(console, shop):
    first, second = (console.start(shop.agent(REFUND, "Sorry.")) for _ in range(2))
    shop.refund = tool(name="other")(lambda: None)
    console.add(shop.agent(REFUND, "Sorry."))
    console.decide(console.request(first))
    console.advance(61)
    assert "no tool named 'refund'" in shop.told()[0]

    registry.unregister("support")
    console.decide(console.request(second))
    console.advance(61)
    assert console.ending(second).reason == "failed"
    assert "gents" in console.ending(second).detail
    assert shop.refunds == []


def test_the_customer_and_metadata_reach_tools_and_not_the_model(console, shop):
    @tool(effect="read")
    def whose(ctx: Context):
        return ctx.customer.id == "c-81" and ctx.metadata == {"tier": "gold"}

    agent = shop.agent(call("whose"), "Done.", tools=[whose])
    console.start(agent, customer=Customer("c-81"), metadata={"tier": "gold"})
    assert shop.told() == ["true"]
    assert "c-81" not in repr(shop.model.requests)
    assert "gold" not in repr(shop.model.requests)


def test_a_failed_model_call_ends_the_turn_visibly_and_retry_goes_on(console, shop):
    replies = iter([call("find_order", order_id="7"), ModelError("Quota used up"), "Found it."])
    session = console.start(shop.agent(lambda request: next(replies)))
    assert (session.status, console.ending(session).detail) == ("failed", "Quota used up")

    actions.retry(session.id, by=console.person("operator"))
    assert console.settle(session).status == "idle"
    assert (console.ending(session).text, shop.lookups) == ("Found it.", ["7"])


def test_any_text_and_number_that_a_tool_returns_is_stored(console, shop):
    @tool(effect="read")
    def odd(kind: str):
        return "a\x00b\ud800" if kind == "text" else {"z": float("nan"), "a": "\udfff"}

    script = [call("odd", kind="text"), call("odd", kind="json")], "Done\x00"
    session = console.start(shop.agent(*script, tools=[odd]), "Hi\x00\ud83d")

    text, as_json = (each.result for each in sorted(console.results(session), key=str))
    assert text == "a\x00b\ud800"
    assert list(json.loads(as_json).items()) == [("z", "NaN"), ("a", "\udfff")]
    assert console.events(session)[0].text == "Hi\x00\ud83d"


def test_a_huge_result_is_stored_whole_and_shortened_for_the_model(console, shop):
    dump = tool(effect="read", name="dump")(lambda: "x" * 200_000 + "END")
    session = console.start(shop.agent(call("dump"), "Done.", tools=[dump]))

    (told,) = shop.told()
    assert len(told) < 51_000
    assert "[Shortened: 150,003 of 200,003 characters are left out.]" in told
    whole = files.load(session.id, console.results(session)[0].whole.key)
    assert whole.content == b"x" * 200_000 + b"END"


def test_a_reply_with_too_many_calls_runs_none(console, shop):
    session = console.start(shop.agent([call("find_order", order_id=str(n)) for n in range(65)]))
    assert "AGENTCONSOLE_MAX_CALLS_PER_REPLY" in console.ending(session).detail
    assert shop.lookups == []


def test_stored_state_is_json_that_grows_in_step_with_the_conversation(console, shop):
    def stored_bytes(steps):
        reads = [call("find_order", order_id=f"{n:04}") for n in range(steps)]
        session = console.start(shop.agent(*reads, REFUND, max_steps=500))
        rows = EventRow.objects.filter(session=session)
        assert {row.version for row in rows} == {1, 2}
        return len(json.dumps([row.data for row in rows])), len(json.dumps(session.checkpoint))

    (log_20, checkpoint_20), (log_60, checkpoint_60) = stored_bytes(20), stored_bytes(60)
    assert log_60 < 3.1 * log_20
    assert checkpoint_60 < checkpoint_20 + 20


def test_a_session_resumes_from_its_log_when_its_checkpoint_is_outdated(console, shop):
    session = console.start(shop.agent(call("find_order", order_id="7"), REFUND, "Done."))
    Session.objects.update(checkpoint={"version": 0, "state": "of another release"})
    console.decide(console.request())
    assert (console.ending(session).text, len(shop.refunds), len(shop.lookups)) == ("Done.", 1, 1)
