import pytest

from agentconsole.core import jobs
from agentconsole.core.jobs import kinds


@pytest.fixture
def new_kind(db):
    """Registers a kind of job until the test ends."""
    before = dict(kinds.registered)

    def register(run, name="test", **options):
        jobs.register(kind := jobs.JobKind(name, run, **options))
        return kind

    yield register
    kinds.registered.clear()
    kinds.registered.update(before)
