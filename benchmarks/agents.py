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
def store(number: int) -> str:
    return RECORDS[number]


@tool(effect="read", timeout=None)
def hang() -> str:
    time.sleep(3600)
    return "Done."


@tool
def pay(amount: int) -> str:
    return repr(time.time())


class InstantModel:
    """Follows a task such as `200 pay`, `200 time` or `200 time store`.

    It takes that many steps with `fetch` or the named tool, and then asks to pay, or answers with
    the steps' times.
    """

    name = "instant"

    def __init__(self):
        self.watch = Stopwatch()

    async def complete(self, request, on_progress):
        steps, _, rest = request.messages[0].text.partition(" ")
        then, _, name = rest.partition(" ")
        done = len(request.messages) // 2
        if not done:
            self.watch = Stopwatch()
        self.watch.mark()
        if done < int(steps):
            return Reply(calls=[ToolCall(name or "fetch", f'{{"number":{done}}}')])
        if done == int(steps) and then == "pay":
            return Reply(calls=[ToolCall("pay", '{"amount":5}')])
        return Reply(
            json.dumps([round(ms, 3) for ms in self.watch.step_ms]) if then == "time" else ""
        )


stepper = Agent(
    name="stepper",
    model=InstantModel(),
    tools=[fetch, store, pay],
    max_steps=10_000,
    compact_at=None,
)
payer = Agent(name="payer", model=ScriptedModel([call(pay, amount=5), "Paid."]), tools=[pay])
hanger = Agent(name="hanger", model=ScriptedModel([call(hang), "Done."]), tools=[hang])
streamer = Agent(name="streamer", model="openai:slow")
talker = Agent(
    name="talker", model=ScriptedModel(lambda request: "word " * 400, delay=0.01), compact_at=None
)
