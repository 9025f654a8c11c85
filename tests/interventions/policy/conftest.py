import pytest

from sessions import registry
from tests.agents.rebates import rebates


@pytest.fixture(autouse=True)
def _rebates():
    registry.register(rebates)
    yield
    registry.unregister(rebates.name)
