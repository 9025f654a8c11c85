"""What an outside program says about itself and its call cannot loosen the policy."""

from importlib import import_module

import pytest
from django.apps import apps

from agentconsole.core.problems import Forbidden, Invalid
from interventions.models import Interrupt

SMALL = {"args": {"order_id": "A-1", "amount": 100}, "facts": {"share": 0.1}}
OUTSIDE = {"agent": "billing", "outside": True}


def modify(console, request, amount, **options):
    return console.decide(request, "modify", args={"order_id": "A-1", "amount": amount}, **options)


@pytest.mark.parametrize(
    ("rule", "claimed"), [({"agent": "support"}, "support"), ({}, "support"), ({}, "billing")]
)
def test_only_a_rule_for_outside_agents_allows_an_outside_call(queue, program, rule, claimed):
    allow = {"when": "facts.share < 0.2", "then": "allow"}
    queue.rules(rule | allow)
    queue.refund("100")

    assert queue.paid == [100]
    assert program.propose(agent=claimed, **SMALL).status == "open"

    queue.rules({"agent": claimed, "outside": True} | allow)
    assert program.propose(agent=claimed, key="2", **SMALL).status == "approved"


@pytest.mark.parametrize(("outside", "status"), [(False, "open"), (True, "approved")])
def test_the_same_holds_for_allowing_at_a_deadline(queue, program, outside, status):
    queue.rules({"agent": "support", "outside": outside, "deadline": "1m", "on_timeout": "allow"})
    request = program.propose(agent="support")

    queue.wait(61)

    assert queue.fresh(request).status == status


def test_a_hosted_agents_other_rules_still_hold_an_outside_call_back(queue, program):
    queue.rules({"agent": "support", "approvals": 2}, {"when": "args.amount > 500", "then": "deny"})

    assert program.propose(agent="support").terms.approvals == 2
    large = {"order_id": "A-1", "amount": 501}
    assert program.propose(agent="support", key="2", args=large).status == "rejected"


def test_a_made_up_call_can_be_tried_as_one_from_outside(queue, new_program):
    queue.rules({"then": "allow"})
    admin, call = new_program("admin"), {"agent": "support", "tool": "refund", **SMALL}

    tried = [admin.post("policy/try", call | {"outside": each}).json() for each in (False, True)]

    assert [each["then"] for each in tried] == ["allow", "ask"]


@pytest.mark.parametrize(("refunded", "status"), [("1000.00", "open"), ("80.00", "approved")])
def test_two_numerals_compare_as_numbers(program, rule, refunded, status):
    rule('when = "facts.refunded < facts.total"\nthen = "allow"')
    assert program.propose(facts={"refunded": refunded, "total": "900.00"}).status == status


@pytest.mark.parametrize(
    "when", ["facts.share > 0.5", "has(facts.large)", "'large' in facts", "size(facts) > 1"]
)
def test_stale_facts_do_not_spare_a_modification_its_second_approver(console, queue, program, when):
    queue.rules({"when": when, "approvals": 2, **OUTSIDE})
    request = program.propose(**SMALL)

    revised = modify(console, request, 90_000)

    assert (revised.status, revised.terms.approvals) == ("open", 2)
    assert "before the arguments were changed" in revised.reason
    assert program.start(request).status_code == 409
    console.decide(request, by="operator2", revision=2)
    assert program.start(request).json()["args"]["amount"] == 90_000


@pytest.mark.parametrize("then", ["deny", "hand_over"])
def test_stale_facts_do_not_clear_a_call_of_a_rule_that_bars_it(console, queue, program, then):
    queue.rules({"when": "args.amount > 50 && facts.share > 0.5", "then": then, **OUTSIDE})
    request = program.propose(**SMALL)

    with pytest.raises(Invalid, match=r"rule-1 cannot clear this call.*Reject the call"):
        modify(console, request, 90_000)

    assert modify(console, request, 40).status == "approved"
    assert program.start(request).json()["args"]["amount"] == 40


def test_stale_facts_give_nobody_the_authority_to_approve(console, queue, program):
    queue.rules({"approver": "facts.share < 0.5 || person.role == 'supervisor'", **OUTSIDE})
    request = program.propose(**SMALL)

    with pytest.raises(Forbidden, match="before the arguments were changed"):
        modify(console, request, 90_000)

    assert modify(console, request, 90_000, by="supervisor").status == "approved"


def test_stale_facts_allow_nothing_at_a_deadline(console, queue, program):
    lenient = {"approvals": 2, "deadline": "1m", "on_timeout": "allow"}
    queue.rules({"when": "facts.share < 0.5", **lenient, **OUTSIDE})
    request = modify(console, program.propose(**SMALL), 90_000)

    queue.wait(61)

    assert queue.fresh(request).is_open


def test_facts_stay_stale_when_a_stricter_policy_asks_again(console, queue, program, client):
    request = modify(console, program.propose(**SMALL), 90_000)
    queue.rules({"when": "facts.share > 0.5", "approvals": 2, **OUTSIDE})

    again = program.start(request).json()["interrupt"]

    assert (again["approvals_needed"], again["facts_stale"]) == (2, True)
    client.force_login(console.person().user)
    assert "so this may no longer hold" in client.get(f"/inbox/{again['id']}").text


def test_a_modification_that_changes_nothing_leaves_the_facts_fresh(console, queue, program):
    queue.rules({"when": "facts.share > 0.5", "then": "deny", **OUTSIDE})
    request = modify(console, program.propose(**SMALL), 100)
    assert program.start(request).status_code == 200


def test_the_migration_marks_the_facts_of_calls_that_were_modified_before(console, queue, program):
    modified = modify(console, program.propose(**SMALL), 90_000)
    program.propose(key="untouched", **SMALL)
    console.decide(queue.request(), "modify", args={"order_id": "7", "amount": 5})
    queue.rules({"approvals": 2, **OUTSIDE})
    again = program.start(modified).json()["interrupt"]["id"]
    Interrupt.objects.update(facts_stale=False)

    migration = import_module("interventions.migrations.0002_stale_facts")
    migration.mark_modified_outside_calls(apps, None)

    marked = Interrupt.objects.filter(facts_stale=True)
    assert {str(each.id) for each in marked} == {str(modified.id), again}


@pytest.mark.parametrize(
    ("sent", "offered"),
    [
        ({"schema": {"properties": {"days": {"type": "integer"}}}}, True),
        ({"schema": {"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"days": {}}}}}}, True),
        ({"schema": None}, True),
        ({"schema": None, "modifiable": False}, False),
        ({"schema": {"type": "object", "properties": {}}}, False),
    ],
)
def test_a_call_with_no_arguments_has_modify_if_it_can_take_some(
    console, program, client, sent, offered
):
    request = program.propose(args={}, locked=[], **sent)
    client.force_login(console.person().user)

    assert ('data-shows="modify"' in client.get(f"/inbox/{request.id}").text) == offered
    assert ("modify" in request.actions) == offered


def test_an_earlier_approval_on_facts_that_are_now_marked_stale_is_asked_again(queue, program):
    queue.rules({"approver": "facts.share < 0.5", **OUTSIDE})
    request = program.approved(**SMALL)
    request.change(facts_stale=True)

    assert program.start(request).json()["interrupt"]["status"] == "open"


def test_changing_zero_to_false_is_a_modification(console, program):
    request = program.propose(args={"x": 0}, schema=None, locked=[])

    assert console.decide(request, "modify", args={"x": False}).modified
    assert program.start(request).json()["args"]["x"] is False
