"""A long workflow whose worker is really killed, again and again."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest
from django.db import connection

from agentconsole import workflow
from sessions.log import wake
from tests.harness.programs import wait_until

pytestmark = pytest.mark.slow

AGENTS = """
    import os
    from decimal import Decimal
    from agentconsole import Context, workflow

    def effect(number):
        with open(os.environ["LEDGER"], "a") as ledger:
            print(number, file=ledger)
        return Decimal(number) / 4

    @workflow
    def long(ctx: Context, message: str):
        total = Decimal()
        for number in range(250):
            total += ctx.step("add", lambda: effect(number))
            if number % 12 == 11:
                total += ctx.ask(f"The total is {total}. Add how much?", answer=Decimal)
        return str(total)
"""

# Forks a fresh worker for each line that it reads, which spares twenty start-ups of Django.
NURSERY = """
    import django, os, sys, time
    from django.conf import settings
    settings.DATABASES["default"]["NAME"] = sys.argv[1]
    django.setup()
    from sessions.runner import Worker

    for _ in sys.stdin:
        if worker := os.fork():
            print(worker, flush=True)
            os.waitpid(worker, 0)
        else:
            Worker().start()
            time.sleep(120)
            os._exit(0)
"""


@pytest.fixture
def nursery(console, tmp_path):
    (tmp_path / "long_agents.py").write_text(textwrap.dedent(AGENTS))
    env = os.environ | {
        "AGENTCONSOLE_AGENTS": str(tmp_path / "long_agents.py"),
        "DJANGO_SETTINGS_MODULE": "agentconsole.settings",
        "LEDGER": str(tmp_path / "ledger"),
    }
    command = [sys.executable, "-c", textwrap.dedent(NURSERY), connection.settings_dict["NAME"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as process:
        yield process
        os.killpg(process.pid, signal.SIGKILL)


def test_a_workflow_of_250_steps_survives_a_kill_at_each_of_20_pauses(console, nursery, tmp_path):
    wake.send_with(None)
    session = console.start(workflow(name="long")(lambda ctx, message: None), settle=False)

    for pause in range(21):
        print(file=nursery.stdin, flush=True)
        worker = int(nursery.stdout.readline())
        wait_until(lambda: console.status(session) != "running")
        os.kill(worker, signal.SIGKILL)
        if pause < 20:
            console.decide(console.request(), "answer", value="0.01", settle=False)

    assert (tmp_path / "ledger").read_text().split() == [str(number) for number in range(250)]
    assert console.ending(session).text == "7781.45"
    assert len(console.requests(status="answered")) == 20
