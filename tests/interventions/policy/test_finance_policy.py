"""The policy of the budgets guide, on a shop with seven tools, through the test kit."""

from decimal import Decimal

import pytest

from agentconsole import Agent, tool
from agentconsole.core.problems import Forbidden
from agentconsole.testing import call, open_console
from interventions.policy import store
from tests.harness.manual import samples


def pay_back(amount: Decimal, payment_method: str = "card") -> str:
    return "Paid"


def handle(order_id: str = "7") -> str:
    return "Done"


PAYING = ("refund", "refund_shipping", "return_item")
TOOLS = [
    *(tool(name=name, check=lambda: {"paid_with": "card"})(pay_back) for name in PAYING),
    *(tool(name=name, effect="read")(handle) for name in ("find_order", "list_payments")),
    tool(name="change_address", effect="idempotent")(handle),
    tool(name="cancel_order")(handle),
]
SHOP = Agent(name="shop", model="openai:none", tools=TOOLS)


@pytest.fixture
def console(db, tmp_path):
    (path := tmp_path / "policy.toml").write_text(samples("budgets", "toml")[0])
    with open_console(SHOP, policy=path, own_database=False) as console:
        console.set_time("2041-01-07T10:00-05:00")  # a Monday
        yield console


@pytest.fixture
def run(console):
    return lambda customer, *calls: console.start(
        SHOP, "Hello", script=[list(calls), "Done."], customer=customer
    )


def test_it_takes_four_rules_over_seven_tools(console):
    assert (len(store.current().rules), len(SHOP.tools)) == (4, 7)


def test_small_refunds_run_until_the_customer_has_had_100_in_30_days(console, run):
    assert run("ann", call("refund", amount="50.01")).request.code == "needs_approval"
    three = run("ann", *(call(name, amount=45) for name in PAYING))
    assert len(three.executed) == 2
    assert three.request.budgets[0]["text"] == "$90 of $100 used in 30 days for this customer"
    assert run("bob", call("refund", amount=50)).answer == "Done."
    console.advance(days=29)
    assert run("ann", call("refund", amount=11)).request.code == "budget_reached"
    console.advance(days=1, minutes=5)
    assert run("ann", call("refund", amount=50)).answer == "Done."


def test_a_large_refund_needs_two_people_and_counts_towards_the_days_5000(console, run):
    large = run("ann", call("return_item", amount=4960))
    large.request.approve(by="olga")
    assert large.executed == []
    large.request.approve(by="omar")
    assert large.answer == run("bob", call("refund", amount=40)).answer == "Done."
    request = run("cy", call("refund", amount="0.01")).request
    assert request.reason.endswith("$5,000 of $5,000 used in 24 hours in all.")
    console.advance(hours=24, minutes=5)
    assert run("cy", call("refund", amount=50)).answer == "Done."


def test_another_payment_method_needs_the_billing_skill(console, run):
    other = run("ann", call("refund_shipping", amount=5, payment_method="voucher"))
    with pytest.raises(Forbidden):
        other.request.approve()
    console.add_person("bill", skills=["billing"])
    other.request.approve(by="bill")
    assert other.answer == "Done."


@pytest.mark.parametrize("moment", ["2041-01-08T17:00-05:00", "2041-01-12T12:00-05:00"])
def test_outside_business_hours_every_change_asks(console, run, moment):
    console.set_time(moment)
    others = ("change_address", "cancel_order", "find_order", "list_payments")
    night = run("ann", *(call(name, amount=1) for name in PAYING), *map(call, others))
    assert [each.rule for each in night.requests] == ["outside-business-hours"] * 5
    assert {each.tool for each in night.executed} == {"find_order", "list_payments"}
