"""The production stack as the benchmark runs it: one worker, and fsync on."""

import tempfile
from pathlib import Path

from tests.harness.stack import Stack


def new_stack(options, **stack_options):
    env = {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{options.model_port}/v1",
        "OPENAI_API_KEY": "bench",
    }
    folder = tempfile.mkdtemp(dir=options.folder)
    return Stack(
        folder, agents=[Path(__file__).with_name("agents.py")], env=env, fsync=True, **stack_options
    )
