"""The agents that the benchmark's workers run. A session's first message is its task."""

import json
import time

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import Reply, ToolCall
from benchmarks.work import RECORDS, Stopwatch


@tool(effect="read")
def fetch(number: int) -> str:
    return RECORDS[number]


@tool
def pay(amount: int) -> str:
    return repr(time.time())


class InstantModel:
    """Takes `STEPS` steps, then asks to pay if told to, then answers with the steps' times."""

    name = "instant"

    def __init__(self):
        self.watch = Stopwatch()

    async def complete(self, request, on_progress):
        steps, _, then = request.messages[0].text.partition(" ")
        done = len(request.messages) // 2
        if not done:
            self.watch = Stopwatch()
        self.watch.mark()
        if done < int(steps):
            return Reply(calls=[ToolCall("fetch", f'{{"number":{done}}}')])
        if done == int(steps) and then == "pay":
            return Reply(calls=[ToolCall("pay", '{"amount":5}')])
        return Reply(
            json.dumps([round(ms, 3) for ms in self.watch.step_ms]) if then == "time" else ""
        )


stepper = Agent(
    name="stepper", model=InstantModel(), tools=[fetch, pay], max_steps=10_000, compact_at=None
)
payer = Agent(name="payer", model=ScriptedModel([call(pay, amount=5), "Paid."]), tools=[pay])
streamer = Agent(name="streamer", model="openai:slow")
talker = Agent(
    name="talker", model=ScriptedModel(lambda request: "word " * 400, delay=0.01), compact_at=None
)
