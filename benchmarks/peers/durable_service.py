"""An approval as a DBOS workflow. Run it as `worker`, `web PORT`, or `alone PORT` for both."""

import os
import sys
import threading
import time

from dbos import DBOS, DBOSClient, SetWorkflowID

from benchmarks.peers import endpoints, records

_URL = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")
_POLL_SECONDS = 0.02  # for the queue, in place of the default second


@DBOS.step()
def model(messages):
    return {"tool_calls": [endpoints.CALL]} if len(messages) == 1 else {"content": "Paid."}


@DBOS.step()
def ask(call):
    records.of_this_process().open_request(DBOS.workflow_id, call)


@DBOS.step()
def pay(call):
    paid_at = time.time()
    records.of_this_process().note_write(DBOS.workflow_id, call | {"at": paid_at})
    return {"content": repr(paid_at)}


@DBOS.workflow(name="agent")
def agent(message):
    messages = [{"content": message}]
    messages.append(reply := model(messages))
    ask(call := reply["tool_calls"][0])
    if DBOS.recv(timeout_seconds=3600):
        messages.append(pay(call))
    return model(messages)


def _launch():
    DBOS(config={"name": "bench", "system_database_url": _URL, "log_level": "ERROR"})
    DBOS.launch()


def _start_here(run, message):
    with SetWorkflowID(run):
        DBOS.start_workflow(agent, message)


def main(role, port=0):
    records.of_this_process()  # before the threads, which would each open a pool
    if role == "worker":
        _launch()
        DBOS.register_queue("agents", polling_interval_sec=_POLL_SECONDS)
        print("ready", flush=True)
        threading.Event().wait()
    elif role == "alone":
        _launch()
        endpoints.serve(int(port), _start_here, lambda run: DBOS.send(run, True))
    else:
        client = DBOSClient(system_database_url=_URL, system_database_pool_size=16)
        queued = {"workflow_name": "agent", "queue_name": "agents"}
        endpoints.serve(
            int(port),
            lambda run, message: client.enqueue(queued | {"workflow_id": run}, message),
            lambda run: client.send(run, True),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
