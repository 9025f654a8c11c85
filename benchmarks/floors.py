"""What a step and a resume cost with nothing in them but what the design requires."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import psycopg

from benchmarks.work import RECORDS, Stopwatch
from tests.harness.programs import free_port, wait_until

_INSERT = "INSERT INTO log (text) VALUES (%s)"
_LATEST = "SELECT text FROM log ORDER BY id DESC LIMIT 1"


class Floor:
    def __init__(self, database, client):
        self._database, self._client = database, client

    def step_ms(self, steps):
        """One commit for the reply and the call's start, and one for its result."""
        watch = Stopwatch()
        for number in range(steps + 1):
            watch.mark()
            self._database.execute(_INSERT, [json.dumps({"tool": "fetch", "number": number})])
            self._database.execute(_INSERT, [json.dumps({"result": RECORDS[number]})])
        return watch.step_ms

    def resume_ms(self):
        """A view commits and sends a task, which commits the call's start."""
        time.sleep(0.2)  # as the others rest
        sent = time.time()
        self._client.post("/decide").raise_for_status()
        time.sleep(0.1)  # asking at once would take time from the task
        return (wait_until(lambda: self._started_after(sent)) - sent) * 1000

    def _started_after(self, sent):
        (text,) = self._database.execute(_LATEST).fetchone()
        return text[0].isdigit() and float(text) > sent and float(text)


@contextmanager
def floor(stack, url):
    """`url` names an empty database."""
    worker = ("celery", "-A", "benchmarks.bare_stack:tasks", "-q", "worker", "-P", "threads")
    with (
        psycopg.connect(url, autocommit=True, prepare_threshold=0) as database,
        bare_server(stack, DATABASE_URL=url) as address,
        _running(stack, *worker, "--without-mingle", "--without-gossip", DATABASE_URL=url),
        httpx.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):
        database.execute("CREATE TABLE log (id serial PRIMARY KEY, text text)")
        yield Floor(database, client)


@contextmanager
def bare_server(stack, **env):
    """Gives its host and port."""
    port = free_port()
    application = "benchmarks.bare_stack:application"
    with _running(stack, "daphne", "-v0", "-p", str(port), application, **env):
        wait_until(lambda: is_listening(port))
        yield f"127.0.0.1:{port}"


@contextmanager
def _running(stack, module, *args, **env):
    env = {name: value for name, value in stack.env.items() if "DJANGO" not in name} | env
    with (
        (stack.folder / f"bare-{module}.log").open("ab") as log,
        subprocess.Popen([sys.executable, "-m", module, *args], env=env, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
