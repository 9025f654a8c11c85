import json
from decimal import Decimal
from functools import partial

import pytest

from agentconsole import Agent, tool
from agentconsole.audit.models import Details
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from agentconsole.runtime.masking import MASK
from interventions.models import Decision
from interventions.requests import decisions


def modify(console, request, amount, **options):
    return console.decide(request, "modify", args={"order_id": "7", "amount": amount}, **options)


def test_a_modification_is_audited_with_the_proposed_and_the_executed_arguments(console, queue):
    decided = modify(console, queue.request("50"), "20.10")

    assert queue.paid == [Decimal("20.10")]
    assert (decided.revision, decided.summary) == (2, "Refund $20.10 on order 7")
    for action in ("interrupt.modified", "call.executed"):
        [entry] = queue.audit(action)
        assert (entry["proposed_args"]["amount"], entry["executed_args"]["amount"]) == (
            "50",
            "20.10",
        )


def test_editing_fifty_into_fifty_thousand_does_not_dodge_the_second_approver(console, queue):
    queue.rules({"name": "large", "when": "args.amount > 1000", "approvals": 2, "priority": "high"})
    request = queue.request("50")

    revised = modify(console, request, "50000")
    assert (revised.status, revised.rule, revised.priority) == ("open", "large", "high")
    assert queue.paid == []

    with pytest.raises(Conflict, match="revision 2 by operator"):
        console.decide(request, by="operator2", revision=1)
    console.decide(request, by="operator2", revision=2)
    assert queue.paid == [50000]


def test_a_modification_voids_the_approvals_before_it(console, queue):
    queue.rules({"approvals": 2})
    request = queue.request()
    console.decide(request, comment="About the old amount")

    assert modify(console, request, "40", by="operator2").approvers == ["operator2"]
    assert queue.paid == []

    console.decide(request, revision=2)
    assert queue.paid == [40]
    assert "old amount" not in queue.told()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"order_id": "7", "amount": "lots"}, "args.amount: Input should be a valid decimal"),
        ({"order_id": "7"}, "args.amount: Field required"),
        ({"order_id": "7", "amount": "5", "tip": 1}, "args.tip: Extra inputs"),
        ({"order_id": "8", "amount": "5"}, "args.order_id: This argument is locked"),
        ({"order_id": "7", "amount": "200000"}, "more than the order's total"),
        ({"order_id": "7", "amount": "9000"}, "rule never denies these arguments. Too much."),
        ({"order_id": "7", "amount": "13"}, "hands the conversation over"),
    ],
)
def test_modified_arguments_are_checked_like_the_models_own(console, queue, args, words):
    queue.rules(
        {"name": "never", "when": "args.amount > 5000", "then": "deny", "reason": "Too much."},
        {"when": "args.amount == 13", "then": "hand_over"},
    )
    request = queue.request()
    with pytest.raises(Invalid, match=words):
        console.decide(request, "modify", args=args)
    assert (queue.fresh(request).revision, queue.fresh(request).args) == (1, request.args)


def test_someone_may_modify_down_to_their_limit_but_not_up_past_it(console, queue):
    queue.rules({"approver": "args.amount <= person.refund_limit"})
    console.person("operator", attributes={"refund_limit": 100})
    request = queue.request("500")

    with pytest.raises(Forbidden, match="refund limit is 100"):
        modify(console, request, "101")
    assert queue.fresh(request).args["amount"] == "500"

    modify(console, request, "100")
    assert queue.paid == [100]


def test_a_modification_that_changes_nothing_is_an_approval(console, queue):
    decided = modify(console, queue.request("50"), 50)
    assert (decided.status, decided.revision) == ("approved", 1)
    assert queue.told() == "Refunded 50"


def test_a_masked_secret_stays_what_it_was_and_reaches_no_record(console, queue):
    request = console.request(queue.call("charge", card="4111-SECRET", amount=10))
    for guess in ("4111-SECRET", "4111-WRONG"):
        with pytest.raises(Invalid, match=r"args\.card: This argument is locked"):
            console.decide(request, "modify", args={"card": guess, "amount": 5})

    decided = console.decide(request, "modify", args={"card": MASK, "amount": 5})

    assert queue.paid == [("4111-SECRET", 5)]
    kept = [*Details.objects.values_list("data", "subject"), *Decision.objects.values_list("args")]
    assert "SECRET" not in json.dumps(kept) + decided.search_text.upper()


def test_a_tool_that_a_deploy_changed_or_removed_cannot_be_modified(console, queue):
    request = queue.request()

    @tool
    def refund(order_id: str, amount: int, currency: str = "EUR") -> str:
        return "Refunded"

    console.add(Agent(name="support", model=queue.model, tools=[refund]))
    with pytest.raises(Conflict, match="has changed since this request opened"):
        modify(console, request, 20)
    console.add(Agent(name="support", model=queue.model))
    with pytest.raises(Conflict, match="no tool named 'refund'"):
        modify(console, request, 20)


def test_of_modifications_at_once_only_the_winners_arguments_run(console, queue):
    request = queue.request()
    people = [console.person(f"operator{number}") for number in range(1, 6)]
    answers = queue.at_once(
        *(
            partial(decisions.decide, request.id, "modify", by=person, args={"amount": amount})
            for amount, person in enumerate(people, 1)
        )
    )
    console.settle()
    won = [amount for amount, each in enumerate(answers, 1) if not isinstance(each, Conflict)]
    assert queue.paid == won
    assert len(won) == 1


def test_the_same_amount_with_fewer_zeros_voids_no_approval(console, queue):
    queue.rules({"approvals": 2})
    request = queue.request("1249.00")
    console.decide(request)

    decided = modify(console, request, "1249", by="operator2")

    assert (decided.revision, decided.approvers) == (1, ["operator", "operator2"])
    assert list(map(str, queue.paid)) == ["1249.00"]
