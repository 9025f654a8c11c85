from decimal import Decimal

import pytest

from agentconsole import Customer
from agentconsole.demo.bank import agent as bank
from agentconsole.demo.credit import agent as credit
from agentconsole.demo.inspection import agent as inspection
from agentconsole.demo.shop import store

ADA = Customer("ada", "Ada")


@pytest.fixture
def shop(examples):
    store.open_account(ADA.id, ["AX2-128", "CASE-07"], 10482)
    return lambda message: examples.start("shop-support", message, customer=ADA)


@pytest.mark.parametrize(
    ("message", "asks_about"),
    [
        ("My phone arrived scratched, I want a refund", "issue_refund"),
        ("REFUND ORDER #10482!!", "issue_refund"),
        ("cancel the one that has shipped", "cancel_order"),
        ("New address: 4000 Harbour Lane, Exampleton", "change_address"),
        ("Can you replace my phone?", "send_replacement"),
        ("I'd like a $20 discount", "issue_coupon"),
        ("I forgot my password", "reset_password"),
        ("It's cheaper elsewhere", "agent_question"),
        ("Let me talk to a human", "hand_over"),
    ],
)
def test_the_scripted_model_turns_a_wish_into_the_right_request(
    examples, shop, message, asks_about
):
    shop(message)

    request = examples.request()
    assert asks_about in (request.tool, request.code, request.kind)


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("hi", "Hello!"),
        ("你好 \0 \ud800", "beyond my script"),
        ("Where is my stuff?", "**10482**, delivered"),
        ("How long is the warranty?", "two-year warranty"),
        ("Refund order 99999", "I can't find order 99999"),
        ("Refund me $9,000", "Only $480.00 of order 10482 is left"),
        ("Refund me $0", "I can't do that"),
        ("Refund $40 for the case", "$40.00 is on its way back"),
        ("Cancel order 10482", "Order 10482 is already delivered"),
        ("Cancel what I ordered today", "is cancelled"),
        ("A $500 coupon, please", "I can't do that"),
    ],
)
def test_the_scripted_model_answers_the_rest_with_nobody_asked(examples, shop, message, answer):
    session = shop(message)
    examples.advance(0)  # a rule may wait for the second opinion
    assert answer in examples.ending(session).text


def test_the_scripted_model_follows_up_and_reports_what_a_reviewer_changed(examples, shop):
    session = shop("Please change the address")
    examples.send(session, "7 Mill Street, Exampleton")
    examples.decide(examples.request())
    assert "now goes to 7 Mill Street" in examples.ending(session).text

    examples.send(session, "And refund my phone")
    request = examples.request()
    less = request.args | {"amount": "440.00", "skus": ["AX2-128"]}
    examples.decide(request, "modify", args=less)

    assert "$440.00 is on its way back" in examples.ending(session).text
    assert store.orders.get("10482").refunded == Decimal("440.00")


def test_a_report_goes_out_unasked_after_a_usual_sign_in_and_never_once_blocked(examples):
    bank.open_account("usual", country="Sweden", device="Own laptop")
    bank.open_account("unusual", country="Sweden", device="Unknown phone")
    for client in ("usual", "unusual"):
        examples.start("bank-reports", "My report, please", customer=Customer(client))

    examples.decide(examples.request(), "reject", by="risk-officer")

    assert "worth $76,000" in bank.accounts.get("usual").reports_sent[0]
    assert bank.accounts.get("unusual").reports_sent == []


@pytest.mark.parametrize(
    ("debts", "risky", "code", "granted"),
    [
        (800, False, None, 8000),
        (840, False, "borderline_score", None),
        (1540, False, "borderline_score", None),
        (1560, False, None, None),
        (100, True, "linked_risky_account", None),
    ],
)
def test_only_a_doubtful_application_reaches_a_reviewer(examples, debts, risky, code, granted):
    differences = {"monthly_debts": debts, "linked_risky_account": risky}
    credit.applications.add(ADA.id, credit.EXAMPLE.model_copy(update=differences))
    session = examples.start("credit-review", customer=ADA)

    assert [request.code for request in examples.requests()] == ([code] if code else [])
    for request in examples.requests():
        examples.decide(request, "answer", value={"decision": "decline", "limit": 1})
    assert credit.applications.get(ADA.id).granted_limit == granted
    assert examples.ending(session).reason == "completed"


def test_the_belt_stops_only_for_a_marked_screen_and_runs_again_once_it_is_passed(examples):
    assert examples.ending(examples.start("screen-inspection", "7040")).text.endswith("passed.")
    examples.start("screen-inspection", "7043")
    assert inspection.belts.get(inspection.BELT).held_for == {"SCR-7043"}

    examples.decide(examples.request(), "answer", value="pass")

    assert inspection.belts.get(inspection.BELT) == inspection.Belt()
