"""LangGraph on its PostgreSQL saver, committing every step before the next."""

import operator
import uuid
from typing import Annotated, TypedDict

import psycopg
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row

from benchmarks.peers.records import Records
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
        builder.add_node("model", self._model).add_node("tool", self._tool)
        builder.add_edge(START, "model").add_edge("tool", "model")
        builder.add_conditional_edges("model", self._route, ["tool", END])
        self._graph = builder.compile(checkpointer=saver)
        self._records = Records(url)
        self._records.create_tables()

    def step_ms(self, steps, writes=False):
        self._steps, self._writes, self._watch = steps, writes, Stopwatch()
        self._run = str(uuid.uuid4())
        config = {"configurable": {"thread_id": self._run}, "recursion_limit": 10_000}
        first = {"messages": [{"from": "user", "content": "Go"}]}
        self._graph.invoke(first, config, durability="sync")
        return self._watch.step_ms

    def close(self):
        self._records.close()

    def _model(self, state):
        self._watch.mark()
        name = "store" if self._writes else "fetch"
        call = {"name": name, "args": {"number": len(state["messages"]) // 2}}
        return {"messages": [{"from": "assistant", "tool_calls": [call]}]}

    def _route(self, state):
        return "tool" if len(state["messages"]) // 2 <= self._steps else END

    def _tool(self, state):
        call = state["messages"][-1]["tool_calls"][0]
        if self._writes:
            self._records.note_write(self._run, call)
        return {"messages": [{"from": "tool", "content": RECORDS[call["args"]["number"]]}]}
