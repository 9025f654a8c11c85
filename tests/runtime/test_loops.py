import subprocess
import sys

FORKING = """
import asyncio, os
from agentconsole.runtime.loops import tool_loop

def answer():
    return tool_loop.submit(asyncio.sleep(0, 42)).result(30)

answer()
if os.fork():
    os.wait()
else:
    print(answer())
"""


def test_async_code_still_runs_in_a_forked_child():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, check=True)
    assert done.stdout == b"42\n"
