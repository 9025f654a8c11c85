"""What a step and a broadcast cost with nothing in them but what the design requires."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import psycopg

from benchmarks.work import RECORDS, Stopwatch
from tests.harness.programs import free_port, wait_until

_INSERT = "INSERT INTO log (text) VALUES (%s)"


class Floor:
    def __init__(self, database):
        self._database = database

    def step_ms(self, steps):
        """One commit for the reply and the call's start, and one for its result."""
        watch = Stopwatch()
        for number in range(steps + 1):
            watch.mark()
            self._database.execute(_INSERT, [json.dumps({"tool": "fetch", "number": number})])
            self._database.execute(_INSERT, [json.dumps({"result": RECORDS[number]})])
        return watch.step_ms


@contextmanager
def floor(url):
    """`url` names an empty database."""
    with psycopg.connect(url, autocommit=True, prepare_threshold=0) as database:
        database.execute("CREATE TABLE log (id serial PRIMARY KEY, text text)")
        yield Floor(database)


@contextmanager
def bare_server(stack):
    """Run `bare_stack`, and give its host and port."""
    port = free_port()
    argv = [sys.executable, "-m", "daphne", "-v0", "-p", str(port)]
    env = {name: value for name, value in stack.env.items() if "DJANGO" not in name}
    with (
        (stack.folder / "bare-daphne.log").open("ab") as log,
        subprocess.Popen([*argv, "benchmarks.bare_stack:application"], env=env, stderr=log) as web,
    ):
        try:
            wait_until(lambda: is_listening(port))
            yield f"127.0.0.1:{port}"
        finally:
            web.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
