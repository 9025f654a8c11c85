"""An agent whose tools use the shop's own models. Its model is scripted, so it needs no key."""

from orders.models import Order

from agentconsole import Agent, ToolError, tool
from agentconsole.providers import ScriptedModel, call


@tool(effect="read")
def list_orders() -> list[str]:
    """List the orders that are still open."""
    return list(Order.objects.filter(is_cancelled=False).values_list("number", flat=True))


@tool(effect="write", summary="Cancel order {number}")
def cancel_order(number: str) -> str:
    """Cancel an order."""
    if not Order.objects.filter(number=number).update(is_cancelled=True):
        raise ToolError(f"There is no order {number}.")
    return "Cancelled."


clerk = Agent(
    name="clerk",
    model=ScriptedModel([call(list_orders), call(cancel_order, number="A-1"), "It is cancelled."]),
    tools=[list_orders, cancel_order],
)
