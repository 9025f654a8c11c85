"""Agents for the tests of the processes, the API and the websocket."""

import os
import time
from pathlib import Path

from agentconsole import Agent, Context, tool
from agentconsole.providers import ScriptedModel, call


@tool(effect="write")
def wire_money(ctx: Context, amount: int) -> str:
    """Send money. While the file `hold-SESSION` exists, the bank does not answer."""
    folder = Path(os.environ["STACK_FOLDER"])
    with (folder / f"ledger-{ctx.session_id}").open("a") as ledger:
        print(amount, file=ledger)
    while (folder / f"hold-{ctx.session_id}").exists():
        time.sleep(0.02)
    return "sent"


@tool(effect="read", timeout=0.2)
def check_balance() -> str:
    """Ask a bank that does not answer."""
    time.sleep(600)
    return "too late"


teller = Agent(
    name="stuck-teller",
    model=ScriptedModel([call(check_balance), "No answer."]),
    tools=[check_balance],
)
treasurer = Agent(
    name="treasurer",
    model=ScriptedModel([call(wire_money, amount=5), "It is sent."]),
    tools=[wire_money],
)
parrot = Agent(name="parrot", model=ScriptedModel(lambda request: request.messages[-1].text))
slow_parrot = Agent(
    name="slow-parrot", model=ScriptedModel(lambda request: "Word by word", delay=0.05)
)
