"""The money, as a file that outlives the agent's process, and what every fake model says."""

import threading
from pathlib import Path

from agentconsole import ToolError


def pay_back(order_id, amount):
    """An order's name says how its payment goes."""
    if order_id == "CLOSED":
        raise ToolError("That account is closed.")
    with Path("ledger").open("a") as ledger:
        print(order_id, f"{amount:g}", file=ledger)
    if order_id == "FLAKY":
        raise TimeoutError("the bank did not answer")
    if order_id == "STUCK" and Path("ledger").read_text().count("STUCK") == 1:
        threading.Event().wait()
    return f"Paid {amount:g} on {order_id}."


def refunds_for(message):
    """A call for each word. The ids are the same in every reply, as some models' are."""
    return {
        f"call_{position}": {"order_id": order, "amount": "lots" if order == "ODD" else 480}
        for position, order in enumerate(message.split())
    }
