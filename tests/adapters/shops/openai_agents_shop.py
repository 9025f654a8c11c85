import asyncio
from pathlib import Path

from agents import (
    Agent,
    Runner,
    ToolGuardrailFunctionOutput,
    function_tool,
    set_tracing_disabled,
    tool_input_guardrail,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from agentconsole.adapters.openai_agents import ConsoleApprovals
from agentconsole.client import Client
from tests.adapters.shops.ledger import pay_back, refunds_for

set_tracing_disabled(True)


def reply(call):
    if results := {each["call_id"]: each["output"] for each in call.input if "output" in each}:
        return [assistant_message(" | ".join(results[each] for each in sorted(results)))]
    calls = refunds_for(call.input[-1]["content"])
    return [function_call("refund", args, call_id=each) for each, args in calls.items()]


model = ScriptedModel([ModelStep.respond(reply)] * 4)


def refund(order_id: str, amount: float) -> str:
    """Send money back."""
    return pay_back(order_id, amount)


def guarded(tool=None, **options):
    approvals = ConsoleApprovals(Client(retries=0), "support", **options)
    tool = tool or function_tool(refund)
    return approvals, Agent(name="support", model=model, tools=approvals.guard([tool]))


async def in_place(message, **options):
    approvals, agent = guarded(**options)
    return (await approvals.run(agent, message)).final_output


def without_modify(message):
    allow = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.allow())
    return in_place(message, tool=function_tool(refund, tool_input_guardrails=[allow]))


def timing_out(message):
    async def refund(order_id: str, amount: float) -> str:
        await asyncio.Event().wait()

    return in_place(message, tool=function_tool(refund, timeout=0.01))


def forging(message):
    _, agent = guarded()
    result = Runner.run_sync(agent, message)
    state = result.to_state()
    state.approve(result.interruptions[0])
    Path("forged").touch()
    return Runner.run_sync(agent, state).final_output


async def polling(message):
    approvals, agent = guarded()
    saved = []
    result = await approvals.run(agent, message, save=saved.append, wait=False)
    while result.interruptions:
        await asyncio.sleep(0.05)
        result = await approvals.resume(agent, saved[-1], save=saved.append, wait=False)
    return result.final_output
