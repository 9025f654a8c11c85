"""Agents whose effects go to a ledger outside the console. Loaded by every process of the stack."""

import asyncio
import json
import os
import random
import time
from pathlib import Path

from agentconsole import Agent, Context, Gateway, ToolError, tool, workflow
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import AssistantMessage
from tests.chaos import sabotage
from tests.chaos.traffic import opinion_on

LEDGER = Path(os.environ["STACK_FOLDER"]) / "ledger.jsonl"
SLOW_SECONDS = 0.3

sabotage.install(os.environ)


def note(what, ctx, key, amount):
    line = {"what": what, "key": key, "amount": amount, "session": ctx.session_id}
    with LEDGER.open("a") as ledger:
        ledger.write(json.dumps(line | {"pid": os.getpid(), "at": time.time()}) + "\n")


def move_money(ctx, key, amount):
    """Slow on both sides of its effect, so that faults land before it and after it."""
    time.sleep(random.uniform(0, SLOW_SECONDS))
    note("paid", ctx, key, amount)
    time.sleep(random.uniform(0, SLOW_SECONDS))
    note("returned", ctx, key, amount)
    return f"Paid {key}"


@tool(effect="read")
def look(key: str):
    time.sleep(random.uniform(0, SLOW_SECONDS))
    return f"{key} is in order"


@tool
def pay(ctx: Context, key: str, amount: int):
    return move_money(ctx, key, amount)


@tool
def refund(ctx: Context, key: str, amount: int):
    return move_money(ctx, key, amount)


def follow_plan(request):
    """The first message is JSON: a list of steps, each a list of [tool, arguments]."""
    steps = json.loads(request.messages[0].text)
    done = sum(isinstance(message, AssistantMessage) for message in request.messages)
    if done >= len(steps):
        return "That is all done."
    return ["One moment, please.", *(call(name, **args) for name, args in steps[done])]


async def give_opinion(request):
    """Slow, so that faults land while a call waits for it."""
    await asyncio.sleep(random.uniform(0, 4 * SLOW_SECONDS))
    key = json.loads(request.messages[0].text.splitlines()[-1])["args"]["key"]
    return json.dumps({"verdict": opinion_on(key), "reason": f"It is about {key}."})


model = ScriptedModel(follow_plan, delay=0.05)
second = ScriptedModel(give_opinion)
helper = Agent(name="helper", model=model, tools=[look, pay], second_opinion=second)
clerk = Agent(name="clerk", model=model, tools=[look, pay, refund, helper], second_opinion=second)
till = Gateway(name="till", tools=[pay], hold_seconds=3)


@workflow
def office(ctx: Context, tag: str):
    ctx.call(look, key=tag)
    if ctx.ask(f"Pay {tag}/step?", answer=bool, code="confirm"):
        ctx.step(f"{tag}/step", lambda: move_money(ctx, f"{tag}/step", 0))
    try:
        return ctx.call(pay, key=f"{tag}/call", amount=200)
    except ToolError as refusal:
        return str(refusal)
