"""A running console for programs and pages that live outside it."""

import uuid
from dataclasses import dataclass

import pytest

from agentconsole.client import Client
from tests.harness.manual import defined_by, samples
from tests.harness.programs import free_port, wait_until
from tests.harness.stack import ROOT, Stack

POLICY = """
    [[rule]]
    name = "tiny"
    agent = "support"
    tool = "refund"
    outside = true
    when = "args.order_id == 'TINY'"
    then = "allow"

    [[rule]]
    name = "barred"
    agent = "support"
    tool = "refund"
    outside = true
    when = "args.order_id == 'BARRED'"
    then = "deny"
    reason = "That order is under investigation."

    [[rule]]
    name = "hurried"
    agent = "support"
    tool = "refund"
    outside = true
    when = "args.order_id == 'LATE'"
    then = "ask"
    deadline = "1s"
    on_timeout = "expire"
"""


def sample(page, containing, language="python"):
    (found,) = (each for each in samples(page, language) if containing in each)
    return found


@dataclass
class Bot:
    """A service account that no other test uses, so that all the requests it sees are its own."""

    stack: Stack
    token: str
    client: Client

    @property
    def env(self):
        return {"AGENTCONSOLE_URL": self.stack.url, "AGENTCONSOLE_TOKEN": self.token}

    def waiting(self, count=1, kind="approval"):
        """That many open requests, in the order of their arguments."""

        def found():
            requests = [each for each in self.client.requests(status="open") if each.kind == kind]
            return len(requests) == count and sorted(requests, key=lambda each: str(each.args))

        return wait_until(found)

    def decide(self, request, action, **body):
        return self.stack.decide({"id": request.id}, action, **body)


@pytest.fixture(scope="session")
def shop_origin():
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, shop_origin):
    agents = [ROOT / "tests" / "interventions" / "outside" / "support_agents.py"]
    env = {"AGENTCONSOLE_CUSTOMER_ORIGINS": shop_origin}
    with Stack(
        tmp_path_factory.mktemp("outside"), production=False, agents=agents, env=env
    ) as stack:
        stack.load_policy(POLICY)
        yield stack


@pytest.fixture
def bot(embedded):
    name = f"bot-{uuid.uuid4().hex[:8]}"
    embedded.add_person(name, "service")
    with Client(embedded.url, embedded.token(name)) as client:
        yield Bot(embedded, embedded.token(name), client)


@pytest.fixture
def example(bot, monkeypatch):
    """Runs a sample of the docs as the bot, and gives the names that it defines."""
    for name, value in bot.env.items():
        monkeypatch.setenv(name, value)
    return lambda page, containing: defined_by(sample(page, containing))
