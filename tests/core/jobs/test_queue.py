from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction

from agentconsole.core import clock, jobs
from agentconsole.core.jobs import Job
from agentconsole.runtime.backoff import Backoff


def run_after(seconds):
    clock.offset += timedelta(seconds=seconds)
    jobs.run_due()


def fail(job):
    raise ValueError("It does not work.")


def test_a_job_is_stored_with_its_transaction_or_not_at_all(new_kind):
    ran = []
    kind = new_kind(lambda job: ran.append(job.args))
    with transaction.atomic():
        jobs.enqueue(kind, Job(args={"n": 1}))
        transaction.set_rollback(True)
    jobs.enqueue(kind, Job(args={"n": 2}), Job(args={"n": "\0"}))
    run_after(0)
    run_after(3600)
    assert ran == [{"n": 2}, {"n": "\0"}]
    assert not Job.objects.exists()


def test_a_job_waits_for_its_due_time_and_can_be_cancelled(new_kind):
    ran = []
    kind, other = new_kind(lambda job: ran.append(job.key)), new_kind(fail, "other")
    later = clock.now() + timedelta(minutes=5)
    jobs.enqueue(kind, Job(key="kept", due_at=later), Job(key="dropped", due_at=later))
    jobs.cancel(kind, "dropped", "unknown")
    jobs.cancel(other, "kept")
    run_after(240)
    assert ran == []
    run_after(60)
    assert ran == ["kept"]


def test_a_job_replaces_the_one_with_its_key(new_kind):
    ran = []
    kind = new_kind(lambda job: ran.append(job.args["n"]))
    jobs.enqueue(kind, Job(key="a", args={"n": 1}, due_at=clock.now() + timedelta(days=1)))
    jobs.enqueue(kind, Job(key="a", args={"n": 2}), Job(key="a", args={"n": 3}))
    run_after(0)
    assert (ran, Job.objects.count()) == ([3], 0)


@pytest.mark.parametrize("end", [jobs.finish, jobs.retry])
@pytest.mark.parametrize("max_attempts", [1, 2])
def test_a_job_queued_again_while_it_runs_starts_after_that_attempt(new_kind, end, max_attempts):
    kind = new_kind(fail, max_attempts=max_attempts, on_give_up=fail)
    jobs.enqueue(kind, Job(key="a"))
    [running] = jobs.claim(kind, "")
    jobs.enqueue(kind, Job(key="a", args={"n": 2}))
    assert jobs.claim(kind, "") == []
    assert not end(running)
    assert [(job.args, job.attempts) for job in jobs.claim(kind, "")] == [({"n": 2}, 1)]


def test_failures_back_off_and_then_the_kind_is_told(new_kind):
    given_up = []
    kind = new_kind(fail, max_attempts=3, backoff=Backoff((100, 500)), on_give_up=given_up.append)
    jobs.enqueue(kind, Job(key="a"))
    for seconds, attempts in [(0, 1), (50, 1), (50, 2), (400, 2)]:
        run_after(seconds)
        assert Job.objects.get().attempts == attempts
    run_after(100)
    assert ([job.attempts for job in given_up], Job.objects.count()) == ([3], 0)


def test_a_job_can_ask_for_a_longer_wait(new_kind):
    jobs.enqueue(new_kind(lambda job: jobs.retry(job, min_wait=900)), Job())
    run_after(0)
    run_after(800)
    assert Job.objects.get().attempts == 1
    run_after(100)
    assert Job.objects.get().attempts == 2


def test_rivals_never_share_a_job(new_kind):
    def claim(_):
        try:
            return jobs.claim(kind, "")
        finally:
            connection.close()

    kind = new_kind(fail)
    jobs.enqueue(kind, *(Job(key=key) for key in "abc"))
    with ThreadPoolExecutor(8) as rivals:
        claimed = [job.key for each in rivals.map(claim, range(8)) for job in each]
    assert sorted(claimed) == ["a", "b", "c"]


def test_an_attempt_that_outlived_its_lease_cannot_end_the_next_one(new_kind):
    kind = new_kind(fail)
    jobs.enqueue(kind, Job())
    [stalled] = jobs.claim(kind, "")
    clock.offset += kind.lease
    [second] = jobs.claim(kind, "")
    assert (jobs.finish(stalled), jobs.retry(stalled), jobs.claim(kind, "")) == (False, None, [])
    assert jobs.finish(second)


def test_a_job_that_kills_its_process_each_time_is_given_up(new_kind):
    ran, given_up = [], []
    kind = new_kind(ran.append, max_attempts=2, on_give_up=given_up.append)
    jobs.enqueue(kind, Job())
    for _ in range(2):
        assert jobs.claim(kind, "")
        clock.offset += kind.lease
    run_after(0)
    assert (ran, len(given_up), Job.objects.count()) == ([], 1, 0)
