"""A gateway's calls, made with the official Python client against the real gate and runner."""

import asyncio
import base64
from decimal import Decimal

import pytest

from agentconsole import Agent, Context, Gateway, Image, ToolError, tool
from agentconsole.accounts import people
from agentconsole.accounts.tokens import create_token
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ModelError
from interventions.controls import pauses
from interventions.policy import changes
from interventions.policy.rules import Rule
from sessions import actions, registry
from sessions.models import Session
from tests.harness.opinions import answer

REFUND = {"order_id": "A-1001", "amount": 80}
PING = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'


def said(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def status(result):
    return result.meta["agentconsole/call"]["status"]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def billing(serve, ran):
    @tool(effect="read")
    def find_order(ctx: Context, order_id: str):
        ran.append("read")
        return {"order_id": order_id, "total": 120, "of": ctx.customer and ctx.customer.name}

    @tool
    def refund(order_id: str, amount: Decimal, note: str = ""):
        """Send money back."""
        if note == "refuse":
            raise ToolError("The bank is closed.")
        ran.append(amount)
        if note == "crash":
            raise TimeoutError
        return {"refunded": amount}

    @tool(effect="idempotent")
    def set_tier(tier: str):
        ran.append(tier)

    @tool(effect="read", secret=["card"])
    def receipt(card: str):
        return [f"Paid with {card} \ud800", Image("receipt.png", b"\x89PNG")]

    return serve(find_order, refund, set_tier, receipt)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_write_waits_runs_without_its_client_and_is_never_repeated(console, billing, ran, mode):
    progress = []

    async def note(step, total, message):
        progress.append(message)

    billing.gateway.hold_seconds = 0.5
    waiting = billing.call("refund", REFUND, mode=mode, progress_callback=note)
    assert (waiting.is_error, status(waiting)) == (True, "waiting")
    assert "waiting for a person" in said(waiting)
    assert "waiting for a person" in progress[-1]

    billing.gateway.hold_seconds = 0
    respelt = {"note": "", "amount": 80.0, "order_id": "A-1001"}
    assert status(billing.call("refund", respelt, mode=mode)) == "waiting"
    console.decide(console.request())
    assert ran == [80]

    console.advance(3 * 86_400)
    first, second = (billing.call("refund", REFUND, mode=mode) for _ in range(2))
    assert first.structured_content == second.structured_content == {"refunded": "80"}
    assert ["did not run again" in said(each) for each in (first, second)] == [False, True]
    assert (ran, len(console.requests(status=None))) == ([80], 1)

    console.advance(601)
    assert status(billing.call("refund", REFUND, mode=mode)) == "waiting"


def test_equal_calls_at_once_are_one_call_and_all_get_its_result(console, billing, ran):
    billing.gateway.hold_seconds = 60

    async def together():
        async with billing.client() as client:
            sent = [client.call_tool("refund", REFUND) for _ in range(4)]
            decided = asyncio.to_thread(lambda: console.decide(console.request(), settle=False))
            return (await asyncio.gather(*sent, decided))[:-1]

    assert [status(each) for each in asyncio.run(together())] == ["ok"] * 4
    assert ran == [80]


def test_a_modification_a_rejection_and_an_unknown_outcome_are_told_in_words(console, billing, ran):
    billing.call("refund", REFUND)
    console.decide(console.request(), "modify", args=REFUND | {"amount": 30}, comment="Used.")
    modified = billing.call("refund", REFUND)
    assert 'ran with: amount = "30"' in said(modified)
    assert "Used." in modified.structured_content["agentconsole_note"]

    billing.call("refund", other := REFUND | {"amount": 5})
    console.decide(console.request(), "reject", comment="Too late.")
    for _ in range(2):
        rejected = billing.call("refund", other)
        assert (rejected.is_error, "Too late." in said(rejected)) == (True, True)

    billing.call("refund", crashing := REFUND | {"note": "crash"})
    console.decide(console.request())
    assert "may or may not have taken effect" in said(billing.call("refund", crashing))
    console.decide(console.request(), "answer", value="It went through.")
    assert said(billing.call("refund", crashing)) == "It went through."
    assert ran == [30, 80]


def test_reads_pass_at_once_and_explain_the_ids_of_their_own_conversation(console, billing, ran):
    chat = {"X-Conversation-Id": "chat-7", "X-Customer-Id": "c-1", "X-Customer-Name": "Zo%C3%AB"}
    for _ in range(2):
        found = billing.call("find_order", {"order_id": "A-1001"}, headers=chat)
    assert (found.structured_content["of"], ran) == ("Zoë", ["read", "read"])

    billing.call("refund", REFUND, headers=chat)
    billing.call("refund", REFUND, headers={"X-Conversation-Id": "chat-8"})
    known, unknown = console.requests()
    assert (known.customer_id, known.context.checks) == ("c-1", [])
    assert [check.code for check in unknown.context.checks] == ["unknown_id"]
    stranger = billing.call("refund", REFUND, headers=chat | {"X-Customer-Id": "c-2"})
    assert "another customer's" in said(stranger)


def test_an_image_passes_through_and_a_secret_does_not(console, billing):
    text, image = billing.call("receipt", {"card": "4242-4242"}).content
    assert text.text == "Paid with •••••• ?"
    assert (base64.b64decode(image.data), image.mime_type) == (b"\x89PNG", "image/png")
    assert "[receipt.png, image/png]" in console.results(Session.objects.get())[0].result


def test_a_secret_number_is_masked_in_structured_content(serve):
    @tool(effect="read", secret=["pin"])
    def unlock(pin: int):
        return {"pin": pin, "tries": 1, "is_open": True}

    result = serve(unlock).call("unlock", {"pin": 4321})
    assert result.structured_content == {"pin": "••••••", "tries": 1, "is_open": True}


@pytest.mark.parametrize(("fails_after", "paid"), [(0, []), (1, [5])])
def test_a_call_that_failed_half_way_is_not_run_again(queue, serve, fails_after, paid):
    attempts = []

    @tool
    def settle_up(ctx: Context):
        attempts.append(ctx.call_id)
        for _ in range(fails_after):
            ctx.call(queue.tools[0], order_id="7", amount=5)
        raise ToolError("The receipt could not be sent.")

    billing = serve(settle_up, *queue.tools)
    queue.rules({"agent": "billing", "tool": "*", "then": "allow"})
    assert [status(billing.call("settle_up")) for _ in range(2)] == ["error"] * 2
    assert (queue.paid, len(set(attempts))) == (paid, 1 if paid else 2)


def test_a_sub_agent_that_failed_after_a_write_is_not_started_again(queue, serve):
    script = ScriptedModel([call("refund", order_id="7", amount=5), ModelError("Down")])
    billing = serve(Agent(name="clerk", model=script, tools=queue.tools))
    queue.rules({"agent": "*", "tool": "*", "then": "allow"})
    assert [status(billing.call("clerk", {"task": "Pay"})) for _ in range(2)] == ["error"] * 2
    assert queue.paid == [5]


def test_the_result_of_a_removed_tool_goes_only_to_its_own_customer(console, billing):
    def send(customer):
        headers = {"X-Conversation-Id": "chat", "X-Customer-Id": customer}
        return said(billing.call("refund", REFUND, headers=headers))

    send("ann")
    console.decide(console.request())
    console.add(Gateway(name="billing", hold_seconds=0))
    assert "another customer's" in send("bob")
    assert "refunded" in send("ann")


def test_what_counts_as_a_new_call(queue, billing, ran):
    queue.rules({"name": "all", "agent": "billing", "tool": "*", "then": "allow"})
    for tier in ("gold", "gold", "silver", "gold"):
        billing.call("set_tier", {"tier": tier})
    assert ran == ["gold", "silver", "gold"]

    ran.clear()
    for key in ("one", "two", "one"):
        billing.call("refund", REFUND, meta={"agentconsole/idempotency_key": key})
        queue.wait(3600)
    assert ran == [80, 80]

    refusals = [said(billing.call("refund", REFUND | {"note": "refuse"})) for _ in range(2)]
    assert refusals == ["The bank is closed."] * 2
    assert len(queue.audit("call.allowed")) == 7


def test_bad_calls_go_back_to_the_model_and_decimals_keep_their_digits(console, billing):
    assert "amount" in said(billing.call("refund", {"order_id": "A-1001"}))
    assert "refund" in said(billing.call("refnud", REFUND))
    assert console.requests() == []

    body = """{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund",
        "arguments": {"order_id": "A\\u0000", "amount": 12345678901234567.10}}}"""
    assert "waiting" in billing.post(body).text
    assert console.request().args["amount"] == "12345678901234567.10"


def test_a_pause_holds_a_call_and_a_stop_withdraws_it(console, billing, ran):
    supervisor = console.person("supervisor")
    billing.call("refund", REFUND)
    pauses.pause("tool", "set_tier", by=supervisor)
    assert status(billing.call("set_tier", {"tier": "gold"})) == "held"

    session = console.cancel(Session.objects.get())
    assert (session.status, console.requests(), ran) == ("idle", [], [])
    assert status(billing.call("refund", REFUND)) == "cancelled"
    assert status(billing.call("find_order", {"order_id": "A"})) == "ok"
    with pytest.raises(Conflict, match="gateway"):
        actions.take_over(session.id, by=supervisor)
    with pytest.raises(Invalid, match="/mcp/billing"):
        console.start("billing")


def test_a_hand_over_rule_ends_only_its_own_call(queue, console, billing):
    queue.rules({"name": "vip", "agent": "billing", "tool": "refund", "then": "hand_over"})
    billing.call("set_tier", {"tier": "gold"})
    billing.call("refund", REFUND)
    other, handed = console.requests()
    console.decide(handed)
    assert "member of staff" in said(billing.call("refund", REFUND))
    assert console.requests() == [other]


def test_a_call_fails_plainly_once_no_worker_has_its_gateway(console, billing, ran):
    billing.call("refund", REFUND)
    registry.unregister("billing")
    console.decide(console.request())
    console.advance(61)
    console.add(billing.gateway)
    assert (said(billing.call("refund", REFUND))[:8], ran) == ("Not run.", [])


def test_a_question_and_a_sub_agent_wait_inside_one_call(console, serve, ran):
    @tool
    def pay():
        ran.append("paid")

    @tool(effect="read")
    def limit(ctx: Context):
        return ctx.ask("Which limit?", answer=int)

    clerk = Agent(name="clerk", model=ScriptedModel([call("pay"), "Paid."]), tools=[pay])
    billing = serve(limit, clerk)
    assert status(billing.call("limit")) == "waiting"
    console.decide(console.request(), "answer", value=900)
    assert said(billing.call("limit")) == "900"

    assert status(billing.call("clerk", {"task": "Pay"})) == "waiting"
    console.decide(console.request())
    assert [said(billing.call("clerk", {"task": "Pay"}))[:5] for _ in range(2)] == ["Paid."] * 2
    assert ran == ["paid"]


def test_only_a_service_that_may_use_the_gateway_gets_in(console, billing):
    def bearer(person):
        return {"Authorization": f"Bearer {create_token(person)}"}

    assert billing.post(PING).status_code == 200
    assert billing.post(PING, Authorization="Bearer ac_no").headers["WWW-Authenticate"] == "Bearer"
    assert billing.post(PING, "nothing", Authorization="").status_code == 401
    assert billing.post(PING, **bearer(console.person("admin"))).status_code == 403
    bound = people.add_person("north-bot", "service", agents=["north"])
    assert "bound to north" in billing.post(PING, **bearer(bound)).json()["detail"]
    assert billing.post(PING, Origin="https://elsewhere.example").status_code == 403
    assert "billing" in billing.post(PING, "biling").json()["detail"]
    assert billing.post("{").status_code == 400

    billing.call("refund", REFUND)
    billing.call("refund", REFUND, headers=bearer(console.person("service2")))
    assert len(console.requests()) == 2


@pytest.mark.parametrize("wrong", [{"name": "a/b"}, {"hold_seconds": -1}, {"join_seconds": "1h"}])
def test_a_wrong_option_is_refused(wrong):
    with pytest.raises(SetupError, match=next(iter(wrong))):
        Gateway(**{"name": "billing"} | wrong)


@pytest.mark.parametrize(("verdict", "ending"), [("approve", "ok"), ("reject", "waiting")])
def test_a_rule_can_require_a_second_opinion(serve, start_job_runner, verdict, ending):
    @tool
    def refund(order_id: str, amount: int):
        return "Refunded"

    reader = ScriptedModel([answer(verdict)], delay=0.01)
    billing = serve(refund, second_opinion=reader, instructions="Refund at most 100.")
    rule = {"name": "r", "tool": "refund", "then": "allow", "second_opinion": True}
    changes.save([Rule.read(rule)], by="a test")
    start_job_runner()

    assert status(billing.call("refund", REFUND)) == ending
    assert "Refund at most 100." in reader.requests[0].messages[0].text
