import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from agentconsole.client import Call
from tests.harness.programs import wait_until

POLLS = 40


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads as Linux does")
def test_long_polls_hold_no_thread_and_all_hear_the_decision(bot):
    request = bot.client.propose(Call(agent="a", conversation="c", key="k", tool="t", args={}))
    threads = Path(f"/proc/{bot.stack.processes['web'].pid}/task")
    before = len(list(threads.iterdir()))
    headers = {"Authorization": f"Bearer {bot.token}"}

    with ExitStack() as cleanup:
        polls = [HTTPConnection("127.0.0.1", bot.stack.ports["web"], 60) for _ in range(POLLS)]
        for poll in polls:
            cleanup.enter_context(closing(poll))
            poll.request("GET", f"/api/v1/interrupts/{request.id}?wait=60", headers=headers)
        assert bot.client.request(request.id, wait=0.2).status == "open"  # it came after them all
        # Each takes a thread while it is read. Well before they time out, they must have let go.
        wait_until(lambda: len(list(threads.iterdir())) - before < POLLS / 2, 30)
        bot.decide(request, "approve")
        answers = [json.load(poll.getresponse())["status"] for poll in polls]

    assert answers == ["approved"] * POLLS
