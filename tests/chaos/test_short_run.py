import random

import pytest

from tests.chaos.faults import KINDS
from tests.chaos.run import run, schedule

pytestmark = pytest.mark.slow


@pytest.mark.timeout(500)
def test_the_promise_survives_one_fault_of_every_kind(tmp_path):
    faults = schedule(len(KINDS), random.Random(1))
    problems, counts = run(tmp_path, sessions=45, faults=faults, seed=1)
    assert problems == []
    assert min(counts["writes"], counts["decisions"]) > 30
    assert min(counts["refunds within a budget"], counts["refunds approved past one"]) > 5
    assert counts["gateway calls"] == 2 * len(faults)
    assert counts["writes that a second opinion let run"] > 0
    assert counts["calls that it sent to a person"] > 0
