"""Agents for the tests of the inbox. Each makes the calls that its first message lists as JSON."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agentconsole import Agent, Context, ToolError, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.evidence import Link, Table, Text
from agentconsole.sdk.model import ToolResult
from agentconsole.sdk.ready_made import ask_operator, hand_over


class Item(BaseModel):
    name: str
    sku: str
    quantity: Annotated[int, Field(ge=1)]
    price: Decimal


class Destination(BaseModel):
    method: Literal["original_payment", "store_credit"] = "original_payment"
    currency: Literal["USD", "EUR", "GBP"] = "USD"


class Verdict(BaseModel):
    grade: Literal["pass", "rework", "scrap"]
    urgent: bool
    recheck_on: date | None = None


def order_facts(order_id: int, amount: Decimal, note: str | None):
    if amount > 100_000:
        raise ToolError("That is more than the order cost.")
    return {"order_total": "480.00", "earlier_refunds": 0} | ({"note": note} if note else {})


@tool(
    summary="Refund ${amount} to order {order_id}",
    locked=["order_id"],
    check=order_facts,
    preview=lambda amount: f"The customer gets ${amount} back.",
)
def issue_refund(
    order_id: int,
    amount: Annotated[Decimal, Field(gt=0)],
    reason: Literal["damaged_on_arrival", "not_received", "goodwill"] = "damaged_on_arrival",
    refund_to: Destination = Destination(),  # noqa: B008
    items: tuple[Item, ...] = (),
    note: str | None = None,
) -> str:
    """Send money back."""
    if order_id == 404:
        raise ToolError("The card has expired.")
    if order_id == 504:
        raise TimeoutError("The bank did not answer.")
    return f"Refunded {amount} on {order_id} for {[(i.sku, i.quantity) for i in items]}"


@tool(summary="Send a ${value} coupon to {to}")
def issue_coupon(to: str, value: int) -> str:
    """Send a coupon."""
    return f"Sent {value} to {to}"


@tool(effect="read")
def inspect_part(ctx: Context, part: str) -> str:
    """Have a person look at a part."""
    evidence = [Text(part, part), Table([{part: part}], part), Link("https://example.com", part)]
    verdict = ctx.ask(f"Is {part} sound?", answer=Verdict, code="defect", evidence=evidence)
    return repr(verdict)


def obey(request):
    last = request.messages[-1]
    if isinstance(last, ToolResult):
        return f"Finished: {last.text}"
    said, _, orders = last.text.rpartition("\n")
    return [said or "One moment.", *(call(name, **args) for name, args in json.loads(orders))]


TOOLS = [issue_refund, issue_coupon, inspect_part, ask_operator, hand_over]
clerk = Agent(name="clerk", model=ScriptedModel(obey), tools=TOOLS)

OBJECTION = {
    "verdict": "modify",
    "reason": "It also refunds the case.",
    "quotes": ["Only the phone", "words that were never said"],
    "change": {"amount": "440.00"},
}
checked_clerk = Agent(
    name="checked-clerk",
    model=ScriptedModel(obey),
    tools=[issue_refund],
    second_opinion=ScriptedModel([json.dumps(OBJECTION)]),
)
