"""Agents for the session page. The narrator writes only when a test gives it its next cue."""

import asyncio
import os
from pathlib import Path

from agentconsole import Agent, Context, tool, workflow
from agentconsole.providers import ModelError, Reply, ScriptedModel, ToolResult, call
from agentconsole.sdk.model import AttemptFailed, ReasoningDelta, TextDelta


def whole_lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


class CuedModel:
    """Reads the lines of the file that the last message names: `say ...`, `think ...` and so on."""

    name = "cued"

    async def complete(self, request, on_progress):
        cues = Path(os.environ["STACK_FOLDER"], request.messages[-1].text)
        text, place = "", 0
        while True:
            lines = whole_lines(cues)
            for verb, _, words in (line.partition(" ") for line in lines[place:]):
                if verb == "end":
                    return Reply(text, model=self.name)
                if verb == "break":
                    await asyncio.to_thread(cues.unlink)
                    raise ModelError(words)
                text = {"say": text + words, "think": text, "fail": ""}[verb]
                news = {"say": TextDelta(words), "think": ReasoningDelta(words)}
                on_progress(news.get(verb) or AttemptFailed(self.name, words))
            place = len(lines)
            await asyncio.sleep(0.02)


@tool(effect="read")
def list_files(ctx: Context) -> str:
    """Name the attachments."""
    return ", ".join(f"{file.name} ({len(file.content)} bytes)" for file in ctx.files) or "nothing"


@tool(summary="Pay {amount}")
def pay_out(amount: int) -> str:
    """Pay."""
    return f"Paid {amount}"


def answer(request):
    last = request.messages[-1]
    if isinstance(last, ToolResult):
        return f"Result: {last.text}"
    if last.text.startswith("Pay"):
        return call(pay_out, amount=50)
    if "Attached" in last.text:
        return call(list_files)
    return f"Heard: {last.text}"


@workflow(name="page-courier")
def courier(ctx, message):
    return f"Delivered to {ctx.receive('delivered')['to']}"


narrator = Agent(name="page-narrator", model=CuedModel())
clerk = Agent(name="page-clerk", model=ScriptedModel(answer), tools=[list_files, pay_out])
