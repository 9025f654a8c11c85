"""DBOS: a workflow in which the model's reply and the tool's call are each a step."""

from dbos import DBOS

from benchmarks.peers.records import Records
from benchmarks.work import RECORDS, Stopwatch

_records = []
_watches = []


@DBOS.step()
def model(number):
    _watches[-1].mark()
    return {"role": "assistant", "tool_calls": [{"name": "fetch", "args": {"number": number}}]}


@DBOS.step()
def fetch(number):
    return RECORDS[number]


@DBOS.step()
def store(number):
    _records[-1].note_write(DBOS.workflow_id, {"name": "store", "args": {"number": number}})
    return RECORDS[number]


@DBOS.workflow()
def agent(steps, writes):
    messages = []
    for number in range(steps):
        messages += [model(number), (store if writes else fetch)(number)]
    model(steps)


class Durable:
    def __init__(self, url):
        self.url = url
        system = url.replace("postgres://", "postgresql://")
        DBOS(config={"name": "bench", "system_database_url": system, "log_level": "ERROR"})
        DBOS.launch()
        _records.append(Records(url))
        _records[-1].create_tables()

    def step_ms(self, steps, writes=False):
        _watches.append(Stopwatch())
        agent(steps, writes)
        return _watches.pop().step_ms

    def close(self):
        DBOS.destroy()
        _records.pop().close()
