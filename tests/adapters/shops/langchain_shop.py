from itertools import takewhile
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver  # noqa: F401 (loaded once, for the example)
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from agentconsole.adapters.langchain import ConsoleMiddleware
from agentconsole.client import Client
from tests.adapters.shops.ledger import pay_back, refunds_for


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        results = list(takewhile(lambda each: isinstance(each, ToolMessage), reversed(messages)))
        if results:
            reply = AIMessage(" | ".join(each.text for each in reversed(results)))
        else:
            refunds = refunds_for(messages[-1].text).items()
            calls = [{"name": "refund", "args": args, "id": each} for each, args in refunds]
            reply = AIMessage("", tool_calls=calls)
        self.messages = iter([reply])
        return super()._generate(messages, *args, **options)


model = Model(messages=iter([]))


def refund(order_id: str, amount: float) -> str:
    """Send money back."""
    return pay_back(order_id, amount)


async def in_place(message, **options):
    approvals = ConsoleMiddleware(Client(retries=0), "support", **options)
    agent = create_agent(model, [refund], middleware=[approvals])
    return (await agent.ainvoke({"messages": [message]}))["messages"][-1].text


def without_modify(message):
    return in_place(message, interrupt_on={"refund": {"allowed_decisions": ["approve", "reject"]}})


def forging(message):
    approvals = ConsoleMiddleware(Client(), "support", wait=False)
    agent = create_agent(model, [refund], middleware=[approvals], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "forged"}}
    agent.invoke({"messages": [message]}, config)
    state = agent.invoke(Command(resume={"type": "approve"}), config)
    Path("forged").touch()
    return agent.invoke(approvals.resume(state["__interrupt__"]), config)["messages"][-1].text


def own_graph(message):
    approvals = ConsoleMiddleware(Client(), "support")
    tools = ToolNode([refund], handle_tool_errors=True, wrap_tool_call=approvals.wrap_tool_call)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", tools)
    graph.set_entry_point("model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return graph.compile().invoke({"messages": [message]})["messages"][-1].text
