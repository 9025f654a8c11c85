"""An approval as a LangGraph graph. Run it as `worker`, `web PORT`, or `alone PORT` for both."""

import operator
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, TypedDict

import psycopg
from celery import Celery
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row

from benchmarks.peers import endpoints, records

_THREADS = 8  # as many as the console's worker has for the database

tasks = Celery(broker=os.environ["REDIS_URL"], fixups=[])
tasks.set_default()
# With a limit, a thread pool's worker can sit idle until the broker's next poll.
tasks.conf.update(task_ignore_result=True, worker_prefetch_multiplier=0)

_own = threading.local()


class State(TypedDict):
    messages: Annotated[list, operator.add]


def _model(state):
    is_first = len(state["messages"]) == 1
    return {"messages": [{"tool_calls": [endpoints.CALL]} if is_first else {"content": "Paid."}]}


def _pay(state, config):
    interrupt(call := state["messages"][-1]["tool_calls"][0])
    paid_at = time.time()
    run = config["configurable"]["thread_id"]
    records.of_this_process().note_write(run, call | {"at": paid_at})
    return {"messages": [{"content": repr(paid_at)}]}


def _saver():
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    return PostgresSaver(psycopg.connect(os.environ["DATABASE_URL"], **options))


def _graph():
    """Each thread has its own saver, since a saver runs one statement at a time."""
    if not hasattr(_own, "graph"):
        builder = StateGraph(State).add_node("model", _model).add_node("pay", _pay)
        builder.add_edge(START, "model").add_edge("pay", "model")
        builder.add_conditional_edges(
            "model", lambda state: "pay" if "tool_calls" in state["messages"][-1] else END
        )
        _own.graph = builder.compile(checkpointer=_saver())
    return _own.graph


@tasks.task(name="start")
def start(run, message):
    config = {"configurable": {"thread_id": run}}
    paused = _graph().invoke({"messages": [{"content": message}]}, config, durability="sync")
    records.of_this_process().open_request(run, paused["__interrupt__"][0].value)


@tasks.task(name="resume")
def resume(run):
    _graph().invoke(Command(resume=True), {"configurable": {"thread_id": run}}, durability="sync")


def main(role, port=0):
    records.of_this_process()  # before the threads, which would each open a pool
    if role != "web":
        _saver().setup()
    if role == "worker":
        print("ready", flush=True)
        quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
        tasks.worker_main(["-q", "worker", "-P", "threads", "-c", str(_THREADS), *quiet])
    elif role == "alone":
        submit = ThreadPoolExecutor(_THREADS).submit
        endpoints.serve(int(port), partial(submit, start.run), partial(submit, resume.run))
    else:
        endpoints.serve(int(port), start.delay, resume.delay)


if __name__ == "__main__":
    main(*sys.argv[1:])
