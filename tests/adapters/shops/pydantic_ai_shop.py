from pathlib import Path

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ModelResponse,
    TextPart,
    Tool,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import FunctionModel

from agentconsole.adapters.pydantic_ai import ConsoleApprovals
from agentconsole.client import Client, Review
from tests.adapters.shops.ledger import pay_back, refunds_for


def reply(messages, info):
    parts = messages[-1].parts
    if not isinstance(parts[-1], UserPromptPart):
        results = sorted(parts, key=lambda each: each.tool_call_id)
        return ModelResponse([TextPart(" | ".join(str(each.content) for each in results))])
    calls = refunds_for(parts[-1].content)
    return ModelResponse([ToolCallPart("refund", args, each) for each, args in calls.items()])


model = FunctionModel(reply)


def refund(order_id: str, amount: float) -> str:
    """Send money back."""
    return pay_back(order_id, amount)


async def in_place(message, tool=refund, **options):
    approvals = ConsoleApprovals(Client(retries=0), "support", **options)
    return (await Agent(model, tools=[tool], capabilities=[approvals]).run(message)).output


def without_modify(message):
    return in_place(message, reviews={"refund": Review(modifiable=False)})


def requiring_approval(message):
    return in_place(message, Tool(refund, requires_approval=True))


def forging(message):
    approvals = ConsoleApprovals(Client(), "support", wait=False)
    outputs = [str, DeferredToolRequests]
    agent = Agent(model, tools=[refund], capabilities=[approvals], output_type=outputs)
    run = agent.run_sync(message)
    forged = run.output.build_results(approve_all=True)
    run = agent.run_sync(message_history=run.all_messages(), deferred_tool_results=forged)
    Path("forged").touch()
    real = approvals.results_sync(run.output)
    return agent.run_sync(message_history=run.all_messages(), deferred_tool_results=real).output
