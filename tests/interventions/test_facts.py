from decimal import Decimal

from agentconsole import Agent, tool
from agentconsole.audit import verification
from agentconsole.audit.models import Entry
from agentconsole.providers import ScriptedModel, call


def test_a_decimal_fact_is_a_number_to_rules_and_keeps_its_digits_for_people(
    console, floor, client
):
    @tool(check=lambda: {"total": Decimal("480.00")})
    def repay() -> None: ...

    whole = "facts.total == 480 && facts.total / 2 == 240"
    floor.rules({"tool": "repay", "when": whole, "approver": whole, "code": "whole_order"})
    model = ScriptedModel([call(repay), "Done."])
    request = console.request(console.start(Agent(name="shop", model=model, tools=[repay])))
    client.force_login(console.person("admin").user)
    assert request.code == "whole_order"
    assert ">480.00<" in client.get(f"/inbox/{request.id}").text

    console.decide(request)

    approved = Entry.objects.get(action="interrupt.approved")
    assert ">480.00<" in client.get(f"/audit/{approved.seq}").text
    assert not verification.verify().fault
