"""Agents with a customer in front of them. What must stay hidden says "internal"."""

from agentconsole import Agent, Context, tool, workflow
from agentconsole.providers import ModelError, Reply, ScriptedModel, UserMessage, call


@tool(summary="An internal headline")
def internal_refund(order_id: str) -> str:
    """Send money back."""
    return "An internal receipt"


def reply(request):
    last = request.messages[-1]
    if not isinstance(last, UserMessage):
        return "Your refund is on its way."
    if "refund" in last.text:
        calls = [call(internal_refund, order_id="internal-1")]
        return Reply(text="Let me check.", reasoning="Some internal thoughts", calls=calls)
    if "break" in last.text:
        return ModelError("An internal fault")
    return "Hello from the shop."


@workflow(name="tracking")
def tracking(ctx: Context, message: str) -> str:
    ctx.step("internal lookup", lambda: "internal depot", effect="read")
    return "It comes on Friday."


support = Agent(name="support", model=ScriptedModel(reply, delay=0.02), tools=[internal_refund])
