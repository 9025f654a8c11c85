"""The agents of the stored databases. Their sessions must resume, so only add to this file."""

from decimal import Decimal

from agentconsole import Agent, Context, tool, workflow
from agentconsole.providers import ScriptedModel, call


@tool(effect="write")
def refund(amount: Decimal) -> str:
    """Send money back."""
    return f"Refunded {amount}."


refunder = Agent(
    name="refunder",
    model=ScriptedModel([call(refund, amount="80.10"), "It is refunded."]),
    tools=[refund],
)


@workflow
def quote(ctx: Context, message: str) -> str:
    price = ctx.step("price", lambda: Decimal("19.90"))
    count = ctx.ask("How many?", answer=int, code="count")
    return f"That makes {price * count}."
