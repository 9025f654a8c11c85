"""Budgets at the gate: what counts towards one, and what is given back."""

import itertools
from decimal import Decimal
from functools import partial

import pytest

from agentconsole import Agent, Context, Customer, ToolError, tool
from agentconsole.audit import rotation
from agentconsole.providers import ScriptedModel, call
from interventions.controls import pauses
from interventions.policy.models import Spending
from interventions.retention import erasure, expiry
from sessions.models import Session

DAY = 86400
BUDGET = {"sum": "args.amount", "max": 100, "per": "30d", "by": "customer"}


def capped(**changes):
    return {"name": "small", "then": "allow", "budget": BUDGET | changes}


@pytest.fixture
def used(queue, api_as):
    """What a customer has used of the first budget, as "try a call" tells it."""
    admin = api_as("admin")

    def used(customer="ann"):
        args = {"order_id": "7", "amount": 1}
        sent = {"agent": "support", "tool": "refund", "args": args, "customer": {"id": customer}}
        return admin.post("policy/try", sent).json()["budgets"][0]["used"]

    return used


@pytest.fixture
def refund(queue):
    queue.rules(capped())
    return partial(queue.refund, customer="ann")


def test_four_refunds_in_one_reply_pay_one(console, queue, refund, api_as, client):
    calls = [call("refund", order_id=str(number), amount=90) for number in range(4)]
    agent = Agent(name="eager", model=ScriptedModel([calls, "Done."]), tools=queue.tools)
    first, *others = console.requests(console.start(agent, customer=Customer("ann")))
    assert (queue.paid, len(others), first.code) == ([90], 2, "budget_reached")

    said = "$90 of $100 used in 30 days for this customer"
    assert said in first.reason
    [budget] = api_as("operator").get(f"interrupts/{first.id}").json()["budgets"]
    expected = {"rule": "small", "used": "90", "max": "100", "per": "30d", "by": "customer"}
    assert budget == expected | {"fits": False, "text": said}

    console.decide(others[0])
    client.force_login(console.person().user)
    panel = client.get(f"/inbox/{first.id}").text
    assert "$180 of $100 used in 30 days" in panel
    assert "would exceed the budget" in panel
    assert said not in panel.partition('id="so-far"')[0].partition('id="panel"')[2]
    actions = ("call.allowed", "interrupt.opened", "interrupt.approved")
    assert [queue.audit(each)[0]["budgets"][0]["used"] for each in actions] == ["0", "90", "90"]


def test_decimals_add_up_exactly_and_the_window_rolls(console, queue):
    queue.rules(capped(max=0.3))
    for amount in ("0.1", "0.2", "0.00000000000000000001"):
        queue.refund(amount, customer="ann")
        queue.wait(10 * DAY - 1)
    assert queue.paid == [Decimal("0.1"), Decimal("0.2")]
    queue.wait(4)
    for amount in ("0.11", "0.1"):
        queue.refund(amount, customer="ann")
    assert (sum(queue.paid), len(console.requests())) == (Decimal("0.4"), 2)


@pytest.mark.parametrize(
    ("by", "paid"),
    [
        ("session", [60, 62, 63, 64, 66]),
        ("customer", [60, 63, 64, 66]),
        ("agent", [60, 66]),
        ("all", [60]),
    ],
)
def test_whose_calls_share_a_budget(console, queue, by, paid):
    queue.rules(capped(by=by))
    queue.refund(61, session=queue.refund(60, customer="ann"))
    queue.refund(62, customer="ann")
    queue.refund(63, customer="bob")
    queue.refund(65, session=queue.refund(64))  # with no customer, the session stands in
    script = ScriptedModel([call("refund", order_id="7", amount=66), "Done."])
    console.start(Agent(name="other", model=script, tools=queue.tools))
    assert queue.paid == paid


def test_a_sub_agent_shares_its_sessions_budget(console, queue):
    queue.rules(capped(by="session"))
    pay = call("refund", order_id="7", amount=60)
    helper = Agent(name="helper", model=ScriptedModel([pay, "Done."]), tools=queue.tools)
    script = ScriptedModel([call("helper", task="Pay"), pay, "Done."])
    console.start(Agent(name="boss", model=script, tools=[helper, *queue.tools]))
    assert (queue.paid, console.request().code) == ([60], "budget_reached")


def test_every_budget_of_a_list_must_have_room_across_the_rules_tools(console, queue):
    twice = {"sum": "1", "max": 2, "per": "day", "by": "all", "unit": "calls"}
    rule = {"tool": ["refund", "charge"], "budget": [BUDGET, twice], "limit": "2 per 24h"}
    queue.rules(capped() | rule)
    queue.refund(60, customer="ann")
    for amount in (41, 40):  # the first uses up nothing, of either budget or of the limit
        queue.call("charge", card="4242", amount=amount, customer="ann")
    queue.refund(1, customer="bob")
    assert queue.paid == [60, ("4242", 40)]
    assert console.requests()[-1].reason.endswith("2 of 2 calls used in 24 hours in all.")


def test_simultaneous_calls_never_pass_it(console, queue, refund):
    console.person("service")
    queue.at_once(*(partial(refund, 30, settle=False) for _ in range(8)))
    console.settle()
    assert (queue.paid, len(console.requests())) == ([30] * 3, 5)


class TestWhatCounts:
    def test_what_people_approve_or_modify_but_not_what_they_reject(self, console, queue, used):
        queue.rules(capped() | {"when": "args.amount <= 20"})
        approved, modified, rejected = queue.requests(3, amount=55, customer="ann")
        console.decide(approved)
        console.decide(modified, "modify", args=modified.args | {"amount": "30.50"})
        console.decide(rejected, "reject")
        assert used() == "85.5"
        assert queue.request(15, customer="ann").code == "budget_reached"

    def test_an_approval_that_has_not_started_until_it_is_cancelled(self, console, refund, used):
        session = refund(150)
        pauses.pause("tool", "refund", by=console.person("supervisor"))
        console.decide(console.request())
        assert used() == "150"
        console.cancel(session)
        assert used() == "0"

    def test_what_another_rule_allows(self, queue, used):
        queue.rules(capped(), {"when": "args.order_id == 'VIP'", "then": "allow"})
        queue.refund(500, "VIP", customer="ann")
        assert (queue.paid, used()) == ([500], "500")

    def test_a_permission_for_the_session_ends_at_the_budget(self, console, queue):
        queue.rules(capped() | {"when": "args.amount <= 20"})
        session = queue.refund(45, customer="ann")
        console.decide(console.request(), grant=True)
        for amount in (44, 43):
            queue.refund(amount, session=session)
        assert queue.paid == [45, 44]

    def test_a_negative_amount_asks_and_frees_nothing(self, console, queue, refund, used):
        refund(90)
        request = console.request(refund(-50))
        assert (request.code, "is negative" in request.reason) == ("rule_failed", True)
        console.decide(request)
        assert used() == "90"

    def test_a_call_that_pauses_counts_once_and_keeps_its_place(self, console, queue, used):
        @tool
        def credit(ctx: Context, amount: int) -> str:
            return ctx.ask("To which card?", answer=str)

        script = ScriptedModel([call("credit", amount=60), "Done."])
        agent = console.add(Agent(name="slow", model=script, tools=[credit]))
        queue.rules(capped() | {"tool": ["credit", "refund"]})
        session = console.start(agent, customer=Customer("ann"))
        console.decide(queue.request(500, customer="ann"))
        console.decide(console.request(), "answer", value="Visa")
        assert (console.results(session)[0].result, used()) == ("Visa", "560")


class TestGivingBack:
    def test_a_tool_error_gives_it_back(self, queue, refund, used):
        queue.failures.append(ToolError("The order is closed."))
        refund(90)
        assert used() == "0"

    @pytest.mark.parametrize("action", ["approve", "answer", "reject"])
    def test_an_unknown_outcome_counts_however_it_ends(self, console, queue, refund, used, action):
        queue.failures += [TimeoutError(), ToolError("Already refunded.")]
        unknown = console.request(refund(90))
        assert used() == "90"
        console.decide(unknown, action, value="Paid" if action == "answer" else None)
        assert (console.requests(), used()) == ([], "90")

    def test_an_error_after_a_write_inside_the_call_does_not(self, console, queue, used):
        @tool
        def credit(ctx: Context, amount: int) -> str:
            ctx.step("pay", lambda: "Paid")
            raise ToolError("The receipt was not sent.")

        script = ScriptedModel([call("credit", amount=60), "Done."])
        agent = console.add(Agent(name="slow", model=script, tools=[credit]))
        queue.rules(capped() | {"tool": ["credit", "refund"]})
        session = console.start(agent, customer=Customer("ann"))
        assert (console.results(session)[0].outcome, used()) == ("error", "60")


class TestOutsideCalls:
    @pytest.fixture
    def bot(self, queue, api_as):
        queue.rules(capped() | {"agent": "support", "outside": True})
        return api_as("service")

    @pytest.fixture
    def propose(self, bot):
        keys = itertools.count()

        def propose(**args):
            key, about = str(next(keys)), {"agent": "support", "customer": {"id": "ann"}}
            sent = about | {"conversation": key, "key": key, "tool": "refund", "args": args}
            return bot.post("interrupts", sent).json()

        return propose

    def test_they_share_a_budget_with_hosted_calls_from_the_verdict_on(self, queue, bot, propose):
        allowed = propose(amount="60.00")
        assert queue.request(41, customer="ann").code == "budget_reached"
        queue.refund(40, customer="ann")
        assert bot.post(f"interrupts/{allowed['id']}/start", {}).json()["attempt"] == 1
        assert propose(amount=0.01)["status"] == "open"

    def test_a_withdrawal_or_an_error_gives_it_back(self, bot, propose, used):
        withdrawn, failed, lost = (propose(amount=each)["id"] for each in (10, 20, 40))
        bot.post(f"interrupts/{withdrawn}/withdraw", {})
        for started, report in ((failed, {"error": "No"}), (lost, {"unknown": "Timed out"})):
            bot.post(f"interrupts/{started}/start", {})
            assert bot.post(f"interrupts/{started}/outcome", report).status_code < 300
        assert used() == "40"

    def test_a_start_is_judged_by_the_budget_of_its_day(self, queue, bot, propose):
        lowered, late = propose(amount=60)["id"], propose(amount=40)["id"]
        queue.rules(capped(max=50) | {"agent": "support", "outside": True})
        assert bot.post(f"interrupts/{lowered}/start", {}).status_code == 409
        queue.wait(31 * DAY)
        queue.refund(50, customer="ann")
        assert bot.post(f"interrupts/{late}/start", {}).status_code == 409

    @pytest.mark.parametrize("amount", [None, "ten", "$5", "1,000", True, {}, ["x"], -0.01, "NaN"])
    def test_an_amount_that_is_no_number_asks(self, propose, amount):
        assert propose(amount=amount)["code"] == "rule_failed"

    def test_so_does_a_missing_one(self, propose):
        assert "its budget needs args.amount, which is missing" in propose()["reason"]


class TestNothingReopensIt:
    def test_renaming_or_editing_the_rule(self, queue, refund, used):
        refund(90)
        edited = capped(sum='args["amount"]', max=120, per="60d", by="all")
        queue.rules(edited | {"name": "new", "tool": ["charge", "ref*"], "when": "true"})
        assert used() == "90"

    def test_but_another_tools_calls_do_not_count(self, queue, used):
        queue.rules(capped(), capped() | {"name": "with-cards", "tool": "charge"})
        queue.call("charge", card="4242", amount=90, customer="ann")
        assert used() == "0"

    @pytest.mark.parametrize("by", ["customer", "all"])
    @pytest.mark.parametrize("how", ["erasure", "retention"])
    def test_deleting_the_session(self, console, queue, used, by, how):
        queue.rules(capped(by=by))
        queue.refund(90, customer="ann")
        if how == "erasure":
            erasure.erase_customer("ann", by=None)
        else:
            expiry.set_schedule(1, by=console.person("admin"))
        queue.wait(29 * DAY)
        assert (Session.objects.count(), used()) == (0, "90")
        assert "ann" not in str(Spending.objects.values())
        queue.wait(2 * DAY)
        assert not Spending.objects.exists()

    def test_a_new_secret_key(self, refund, used, settings):
        refund(90)
        settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "another"
        rotation.rotate_to("another")
        settings.SECRET_KEY_FALLBACKS = []
        refund(5)
        assert used() == "95"


def test_a_trial_on_history_counts_as_the_gate_does(console, queue, api_as):
    def decide(amount, action="approve", customer="ann", **options):
        console.decide(queue.request(amount, customer=customer), action, **options)

    decide(70, "reject")  # still asks, and counts nothing
    decide(900, "modify", args={"order_id": "7", "amount": "60"})  # still asks, and counts 60
    queue.failures.append(ToolError("The order is closed."))
    decide(40)
    decide(40)
    decide(1)  # past the budget
    decide(1, customer="bob")
    queue.wait(31 * DAY)
    decide(50)
    rule = capped() | {"tool": "refund", "when": "args.amount <= 50"}
    tried = api_as("admin").post("insights/trial?period=90d", {"rules": [rule]}).json()
    assert (tried["calls"], tried["requests_in_draft"]) == (7, 3)
