import pytest

from sessions import registry
from tests.agents.plumbing import parrot


@pytest.fixture
def shop(api_as):
    """A program that can start `parrot`. Nothing runs its sessions."""
    registry.register(parrot)
    yield api_as("service")
    registry.unregister(parrot.name)
