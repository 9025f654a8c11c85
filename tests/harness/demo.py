"""A real `agentconsole demo`, for the tests and for the docs' screenshots."""

import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from tests.harness.programs import wait_until, without_inherited_settings
from tests.harness.stack import CLI, ROOT


def demo_environment(folder, **variables):
    return (
        without_inherited_settings() | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder)} | variables
    )


@contextmanager
def running_demo(folder, *options, **variables):
    """Gives its `url`, and the printed sign-in `links` by name. It writes to `folder/log`."""
    log, env = folder / "log", demo_environment(folder, **variables)
    with log.open("w") as output:
        argv = [*CLI, "demo", "--port", "0", *options]
        process = subprocess.Popen(argv, env=env, cwd=folder, stdout=output, stderr=output)
    try:
        wait_until(lambda: "Ctrl+C" in log.read_text() or process.poll() is not None, 170)
        said = log.read_text()
        assert process.poll() is None, said
        links = {name: link for link, name in re.findall(r"(http\S+/sign-in/([\w-]+)\S+)", said)}
        yield SimpleNamespace(url=re.search(r"http\S+", said)[0], links=links, folder=folder)
    finally:
        process.terminate()
        process.wait(60)
