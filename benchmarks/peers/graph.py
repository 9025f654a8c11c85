"""LangGraph on its PostgreSQL saver, committing every step before the next."""

import operator
import time
import uuid
from typing import Annotated, TypedDict

import psycopg
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row

from benchmarks.work import RECORDS, Stopwatch


def _extend(messages, writes):
    return [*messages, *(message for write in writes for message in write)]


class Whole(TypedDict):
    # Plain dicts, with no "role" key for it to turn into message objects, which is slower.
    messages: Annotated[list, operator.add]


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(_extend)]


class Graph:
    def __init__(self, url, *, deltas):
        self.url = url
        connection = psycopg.connect(
            url, autocommit=True, prepare_threshold=0, row_factory=dict_row
        )
        saver = PostgresSaver(connection)
        saver.setup()
        builder = StateGraph(Deltas if deltas else Whole)
        builder.add_node("model", self._model).add_node("tool", self._tool).add_node(
            "pay", self._pay
        )
        builder.add_edge(START, "model").add_edge("tool", "model")
        builder.add_conditional_edges("model", self._route, ["tool", "pay", END])
        self._graph = builder.compile(checkpointer=saver)

    def step_ms(self, steps):
        self._start(steps, pays=False)
        return self._watch.step_ms

    def resume_ms(self, steps):
        config = self._start(steps, pays=True)
        sent = time.time()
        self._graph.invoke(Command(resume=True), config, durability="sync")
        return (self._paid_at - sent) * 1000

    def _start(self, steps, *, pays):
        self._steps, self._pays, self._watch = steps, pays, Stopwatch()
        config = {"configurable": {"thread_id": str(uuid.uuid4())}, "recursion_limit": 10_000}
        first = {"messages": [{"from": "user", "content": "Go"}]}
        self._graph.invoke(first, config, durability="sync")
        return config

    def _model(self, state):
        self._watch.mark()
        call = {"name": "fetch", "args": {"number": len(state["messages"]) // 2}}
        return {"messages": [{"from": "assistant", "tool_calls": [call]}]}

    def _route(self, state):
        if len(state["messages"]) // 2 <= self._steps:
            return "tool"
        return "pay" if self._pays else END

    def _tool(self, state):
        number = state["messages"][-1]["tool_calls"][0]["args"]["number"]
        return {"messages": [{"from": "tool", "content": RECORDS[number]}]}

    def _pay(self, state):
        interrupt("Pay?")
        self._paid_at = time.time()
