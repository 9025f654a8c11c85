"""A small shop whose tools note what they really did."""

import threading
from decimal import Decimal

import pytest

from agentconsole import Agent, Context, tool
from agentconsole.providers import ScriptedModel
from agentconsole.sdk.model import ToolResult


class Shop:
    def __init__(self):
        self.refunds = []
        self.lookups = []
        self.entered = threading.Event()
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.failure = None

        @tool(effect="read")
        def find_order(order_id: str) -> dict:
            """Look up an order."""
            self.lookups.append(order_id)
            return {"id": order_id, "total": Decimal("480.00")}

        @tool(summary="Refund ${amount} on order {order_id}")
        def refund(ctx: Context, order_id: str, amount: Decimal) -> str:
            """Send money back."""
            self.refunds.append(amount)
            self.context = ctx
            failure, self.failure = self.failure, None
            self.entered.set()
            assert self.may_finish.wait(60)
            if failure:
                raise failure
            return f"Refunded {amount}"

        self.find_order, self.refund = find_order, refund

    def agent(self, *script, tools=(), **options):
        self.model = ScriptedModel(script[0] if callable(script[0]) else script)
        tools = [self.find_order, self.refund, *tools]
        return Agent(name="support", model=self.model, tools=tools, **options)

    def told(self):
        """The results in the latest request to the model."""
        messages = self.model.requests[-1].messages
        return [message.text for message in messages if isinstance(message, ToolResult)]


@pytest.fixture
def shop(console):
    made = Shop()
    yield made
    made.may_finish.set()
