"""An agent for the tests of the policy and the insights. Its message is a list of amounts."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agentconsole import Agent, ToolError, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import UserMessage

paid = []


class Line(BaseModel):
    sku: str
    price: Decimal


@tool(effect="read")
def find_account(account: str) -> str:
    """Look up an account."""
    return "In good standing"


@tool(effect="read")
def opening_hours() -> str:
    """Say when the shop is open."""
    return "9 to 5"


@tool(
    summary="Pay a rebate of ${amount}",
    check=lambda amount: {"age_days": 400, "share": amount / 1000},
    preview=lambda amount: f"The balance goes from 1000 to {1000 - amount}.",
)
def rebate(
    amount: Decimal,
    method: Literal["card", "voucher"] = "card",
    account: str = "7",
    lines: list[Line] | None = None,
) -> str:
    """Pay money back."""
    if amount == 13:
        raise ToolError("The bank refused it.")
    paid.append(amount)
    return f"Paid {amount}"


def reply(request):
    messages = list(request.messages)
    start = max(n for n, each in enumerate(messages) if isinstance(each, UserMessage))
    amounts, since = messages[start].text.split(), messages[start + 1 :]
    if amounts == ["hours"]:
        return "We open at 9." if since else call(opening_hours)
    if not since:
        return call(find_account, account="7")
    if len(since) == 2:
        return [call(rebate, amount=amount) for amount in amounts]
    return f"The outcome: {since[-1].text}"


rebates = Agent(
    name="rebates", model=ScriptedModel(reply), tools=[find_account, opening_hours, rebate]
)
