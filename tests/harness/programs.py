"""Finds and runs the programs that tests need, on loopback."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

_INHERITED = (
    "OTEL_",
    "AGENTCONSOLE_",
    "ANTHROPIC_",
    "CELERY_",
    "DATABASE_URL",
    "DJANGO_",
    "LANGCHAIN_",
    "LANGSMITH_",
    "OPENAI_",
    "REDIS_URL",
)
_claims = ExitStack()


def without_inherited_settings():
    """The environment, less anything that could reach a real model or a real database."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}


def free_port():
    """A port that stays free until it is used, and while its server is down.

    It lies below those that the system hands out. A UDP socket of the same number, held for the
    life of this process, keeps other test processes from choosing it.
    """
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with suppress(OSError), ExitStack() as attempt, socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            attempt.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            _claims.push(attempt.pop_all())
            return port
    raise OSError("No port between 20000 and 32000 is free.")


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Not true within {seconds} s: {condition}")
        time.sleep(0.03)
    return value


def find_program(*names, package):
    """Skip the test where the program is missing. In CI a skip is a failure."""
    for name in names:
        debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        if path := shutil.which(name) or (debian and debian[-1]):
            return str(path)
    pytest.skip(f"{names[0]} is missing: `apt install {package}` or `brew install {package}`")


class Postgres:
    """A cluster of its own, in a temporary folder. It is empty, or a copy of `data`."""

    def __init__(self, port=None, *, fsync=False, data=None):
        self.port = port or free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self._fsync = "on" if fsync else "off"
        find_program("initdb", package="postgresql")
        self.folder = Path(tempfile.mkdtemp(prefix="agentconsole-pg-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if data:
            shutil.copytree(data, self.folder / "data")
        if self._user:
            subprocess.run(["chown", "-R", self._user, self.folder], check=True)
        if not data:
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    @property
    def is_running(self):
        return (self.folder / "data" / "postmaster.pid").exists()

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", "log")

    def stop(self):
        self._run("pg_ctl", "stop", "-w")

    def kill(self):
        if self.is_running:
            self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder)

    def _run(self, program, *args):
        subprocess.run(
            [find_program(program, package="postgresql"), "-D", "data", *args],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
