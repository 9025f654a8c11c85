import threading

import pytest
from agents import set_tracing_disabled

from tests.mcp.bank import bank, running_bank  # noqa: F401

set_tracing_disabled(True)


class Reviewer:
    """Decides each of the bot's requests as it opens, and keeps what it was shown."""

    def __init__(self, bot):
        self.bot = bot
        self.requests = []
        self.decision = lambda request: {"action": "approve"}
        self.done = threading.Event()

    @property
    def shown(self):
        return [each.args for each in self.requests if each.kind == "approval"]

    @property
    def asked(self):
        """The tool of each request, or `unknown_outcome`."""
        return [each.tool if each.kind == "approval" else each.kind for each in self.requests]

    def modifies(self, **changes):
        self.decision = lambda request: {"action": "modify", "args": request.args | changes}

    def rejects(self):
        self.decision = lambda request: {"action": "reject", "comment": "Not today"}

    def work(self):
        while not self.done.wait(0.02):
            for request in reversed(self.bot.client.requests(status="open")):
                self.requests.append(request)
                answer = {"action": "answer", "value": "It went through."}
                try:
                    decision = self.decision(request) if request.kind == "approval" else answer
                    self.bot.decide(request, **decision)
                except Exception as error:  # so that the test fails, and does not wait for ever
                    self.bot.decide(request, "reject", comment=repr(error)[:500])


@pytest.fixture
def reviewer(bot):
    reviewer = Reviewer(bot)
    thread = threading.Thread(target=reviewer.work, daemon=True)
    thread.start()
    yield reviewer
    reviewer.done.set()
    thread.join()


@pytest.fixture
def ran():
    return []
