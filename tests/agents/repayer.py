"""An agent whose refunds name a card that it has looked up, and whose facts change as it pays."""

from decimal import Decimal

from agentconsole import Agent, Context, ToolError, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ToolResult
from sessions.models import CallRecord


@tool(effect="read")
def get_wallet() -> dict:
    """List the customer's cards."""
    return {"cards": [{"id": "card_1111", "brand": "visa"}, {"id": "card_2222", "brand": "amex"}]}


def refund_facts(ctx: Context, amount: Decimal):
    paid = CallRecord.objects.filter(customer_id=ctx.customer.id, outcome="ok")
    refunded = sum((Decimal(each.args["amount"]) for each in paid), Decimal("0.00"))
    if refunded + amount > 100:
        raise ToolError("That is more than is left.")
    return {"already_refunded": refunded}


@tool(
    summary="Refund ${amount} to {card_id}",
    check=refund_facts,
    preview=lambda card_id, amount: f"{card_id} gets ${amount}.",
)
def refund_to_card(card_id: str, amount: Decimal) -> str:
    """Send money back."""
    return f"Sent {amount} to {card_id}"


def reply(request):
    last = request.messages[-1]
    if len(request.messages) == 1:
        return call(get_wallet)
    if isinstance(last, ToolResult) and last.tool == "get_wallet":
        return call(refund_to_card, card_id="card_1111", amount="30.00")
    return f"I read: {last.text}"


repayer = Agent(name="repayer", model=ScriptedModel(reply), tools=[get_wallet, refund_to_card])
