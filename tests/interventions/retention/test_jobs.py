from datetime import timedelta

import pytest

from agentconsole.core import clock, jobs
from agentconsole.core.jobs import Job
from interventions.retention import erasure, expiry


def erase(console):
    erasure.erase_customer("c-1", by=console.person("admin"))


def expire(console):
    expiry.set_schedule(1, by=console.person("admin"))
    console.advance(0)


@pytest.mark.parametrize("delete", [erase, expire])
def test_a_deleted_session_takes_its_jobs_with_it(console, finished, delete):
    old = finished("c-1")
    console.advance(2 * 86_400)
    kept = finished("c-2")
    later = clock.now() + timedelta(days=1)
    kind = jobs.JobKind("test", print)
    jobs.enqueue(kind, *(Job(session_id=each.id, due_at=later) for each in (old, kept)))
    delete(console)
    assert Job.objects.get().session_id == kept.id
