"""DBOS: a workflow in which the model's reply and the tool's call are each a step."""

import threading
import time

from dbos import DBOS

from benchmarks.work import RECORDS, Stopwatch

_waiting = threading.Event()
_watches = []


@DBOS.step()
def model(number):
    _watches[-1].mark()
    return {"role": "assistant", "tool_calls": [{"name": "fetch", "args": {"number": number}}]}


@DBOS.step()
def fetch(number):
    return RECORDS[number]


@DBOS.step()
def pay():
    return time.time()


@DBOS.workflow()
def agent(steps, pays):
    messages = []
    for number in range(steps):
        messages += [model(number), fetch(number)]
    model(steps)
    if pays:
        _waiting.set()
        DBOS.recv(timeout_seconds=60)
        return pay()
    return None


class Durable:
    def __init__(self, url):
        self.url = url
        system = url.replace("postgres://", "postgresql://")
        DBOS(config={"name": "bench", "system_database_url": system, "log_level": "ERROR"})
        DBOS.launch()

    def step_ms(self, steps):
        _watches.append(Stopwatch())
        agent(steps, False)
        return _watches.pop().step_ms

    def resume_ms(self, steps):
        _watches.append(Stopwatch())
        _waiting.clear()
        handle = DBOS.start_workflow(agent, steps, True)
        _waiting.wait()
        time.sleep(0.2)  # until it really waits
        sent = time.time()
        DBOS.send(handle.workflow_id, True)
        return (handle.get_result() - sent) * 1000

    def close(self):
        DBOS.destroy()
