"""Stores a backup with waiting sessions under this version's name: python -m tests.release.store"""

import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.harness.stack import Stack

HERE = Path(__file__).parent
STORED = HERE / "stored"
AGENTS = [HERE / "agents.py"]
ENV = {"AGENTCONSOLE_SECRET_KEY": "the key of the stored test databases, which guards nothing"}


def store():
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, production=False, agents=AGENTS, env=ENV) as stack,
    ):
        stack.load_policy('[[rule]]\nname = "two"\ntool = "refund"\nthen = "ask"\napprovals = 2')
        stack.decide(stack.wait_for_request(stack.start_session("refunder")), "approve", by="omar")
        stack.wait_for_request(stack.start_session("quote", "Long enough to be packed. " * 50))
        stack.stop("web")
        stack.command("backup", STORED / f"{version('agentconsole')}.zip")


if __name__ == "__main__":
    store()
