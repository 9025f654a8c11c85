"""An agent for the tests of the audit log, of secrets and of erasure."""

import hashlib
from decimal import Decimal

from agentconsole import Agent, ToolError, tool
from agentconsole.providers import ScriptedModel, call

CARD = "4929-8817-0034-5561"


def _invoice(invoice: str, **_: object) -> dict[str, object]:
    return {"invoice_total": 480}


@tool(summary="Credit ${amount} on invoice {invoice}", check=_invoice)
def credit_invoice(invoice: str, amount: Decimal) -> str:
    """Give money back."""
    return f"Credited {amount}"


@tool(secret=["card"], summary="Charge ${amount} to card {card}")
def charge_card(card: str, amount: int) -> str:
    """Take money. It repeats the card wherever a careless tool might."""
    if amount == 2:
        raise ToolError(f"{card} was declined")
    if amount == 3:
        raise ConnectionError(f"the bank hung up on {card}")
    return f"Charged {card}, whose digest is {hashlib.sha256(card.encode()).hexdigest()}"


bookkeeper = Agent(
    name="bookkeeper",
    model=ScriptedModel([call(credit_invoice, invoice="A-17", amount="480.00"), "Done."]),
    tools=[credit_invoice],
)
cashier = Agent(
    name="cashier",
    model=ScriptedModel(
        [[call(charge_card, card=CARD, amount=amount) for amount in (1, 2, 3, "many")], "Done."]
    ),
    tools=[charge_card],
)
