from dataclasses import dataclass
from decimal import Decimal

import pytest

from agentconsole import Agent, tool
from agentconsole.audit import verification
from agentconsole.audit.models import Entry
from agentconsole.providers import ScriptedModel, call


def test_a_decimal_fact_is_a_number_to_rules_and_keeps_its_digits_for_people(
    console, queue, client
):
    @tool(check=lambda: {"total": Decimal("480.00")})
    def repay() -> None: ...

    whole = "facts.total == 480 && facts.total / 2 == 240"
    queue.rules({"tool": "repay", "when": whole, "approver": whole, "code": "whole_order"})
    model = ScriptedModel([call(repay), "Done."])
    request = console.request(console.start(Agent(name="shop", model=model, tools=[repay])))
    client.force_login(console.person("admin").user)
    assert request.code == "whole_order"
    assert ">480.00<" in client.get(f"/inbox/{request.id}").text

    console.decide(request)

    approved = Entry.objects.get(action="interrupt.approved")
    assert ">480.00<" in client.get(f"/audit/{approved.seq}").text
    assert not verification.verify().fault


@dataclass
class Order:
    total: Decimal
    refunded: Decimal


def start(console, queue, when, facts, **options):
    @tool(check=lambda: facts)
    def repay() -> None: ...

    queue.rules({"tool": "repay", "when": when, "then": "allow"})
    model = ScriptedModel([call(repay), "Done."])
    return console.start(Agent(name="shop", model=model, tools=[repay]), **options)


@pytest.mark.parametrize(("refunded", "asks"), [("1000.00", 1), ("80.00", 0)])
def test_decimals_inside_an_object_compare_as_numbers(console, queue, refunded, asks):
    when = "facts.order.refunded < facts.order.total && type(facts.order.total) == double"

    session = start(console, queue, when, {"order": Order(Decimal("900.00"), Decimal(refunded))})

    assert len(console.requests(session)) == asks


@pytest.mark.parametrize("huge", [Decimal("-1e100000"), -(10**5000)], ids=["decimal", "int"])
def test_a_rule_about_a_fact_that_is_out_of_range_asks(console, queue, huge):
    session = start(console, queue, "facts.owed < 50", {"owed": huge})
    assert console.request(session).code == "rule_failed"


def test_metadata_takes_decimals_as_facts_do(console, queue):
    when = "metadata.order.total / 2 == 450.25"

    session = start(
        console, queue, when, {}, metadata={"order": Order(Decimal("900.50"), Decimal(0))}
    )

    assert [each.outcome for each in console.results(session)] == ["ok"]
