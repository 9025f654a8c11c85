"""Commands as a user runs them: in a process and a folder of their own."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.harness.programs import wait_until, without_inherited_settings


def run(*command, cwd, env=(), stdin=""):
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=without_inherited_settings() | dict(env),
        input=stdin,
        capture_output=True,
        text=True,
    )


class Running:
    def __init__(self, process, output):
        self.process, self.output = process, output

    def wait_for(self, pattern):
        """Give the first match of the pattern in what it has printed."""

        def found():
            assert self.process.poll() is None, self.output.read_text()
            return re.search(pattern, self.output.read_text())

        return wait_until(found, 150)


@contextmanager
def running(*command, cwd, env=()):
    output = cwd / "output.log"
    with output.open("wb") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=without_inherited_settings() | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield Running(process, output)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
