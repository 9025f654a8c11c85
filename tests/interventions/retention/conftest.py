import pytest

from agentconsole import Customer
from tests.agents.bookkeeper import bookkeeper


@pytest.fixture
def finished(console):
    """Makes a session of a customer, in which a write was approved."""

    def finished(customer="c-1"):
        session = console.start(bookkeeper, customer=Customer(customer))
        console.decide(console.request(session))
        return session

    return finished
