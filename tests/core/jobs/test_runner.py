import threading
from datetime import timedelta

import pytest
from django.db import transaction

from agentconsole.core import clock, jobs
from agentconsole.core.jobs import Job
from sessions import ports
from sessions.runner import Worker
from tests.harness.programs import wait_until


class Stuck:
    """Work that goes on until it is released."""

    def __init__(self):
        self.entered, self.released = [], threading.Event()

    def block(self, job=None):
        self.entered.append(job)
        self.released.wait(60)

    def wait_for_the_network(self, job):
        with jobs.without_database(job):
            self.block(job)


@pytest.fixture
def stuck(start_job_runner):
    work = Stuck()
    yield work
    work.released.set()


def test_a_commit_starts_its_jobs_without_waiting_for_the_poll(new_kind, start_job_runner):
    ran = []
    kind = new_kind(ran.append)
    start_job_runner()
    for count in (1, 2, 3):
        with transaction.atomic():
            jobs.enqueue(kind, Job())
        wait_until(lambda: len(ran) == count and not Job.objects.exists())  # noqa: B023


def test_the_poll_finds_a_job_that_nothing_announced(new_kind, start_job_runner):
    ran = []
    kind = new_kind(ran.append)
    start_job_runner(poll_seconds=0.02)
    jobs.enqueue(kind, Job(due_at=clock.now() + timedelta(hours=1)))
    clock.offset += timedelta(hours=1)
    wait_until(lambda: ran)


def test_a_stuck_kind_delays_no_other(new_kind, start_job_runner, stuck):
    ran = []
    slow, quick = new_kind(stuck.block, "slow", concurrency=50), new_kind(ran.append, "quick")
    start_job_runner()
    jobs.enqueue(slow, *(Job(lane=str(lane)) for lane in range(50)))
    wait_until(lambda: not Job.objects.filter(attempts=0).exists())
    jobs.enqueue(quick, Job())
    wait_until(lambda: ran)
    assert len(stuck.entered) == 1  # the rest wait for their turn at the database


def test_a_stuck_lane_delays_no_other_and_keeps_to_its_limit(new_kind, start_job_runner, stuck):
    def run(job):
        return stuck.wait_for_the_network(job) if job.lane == "dead" else ran.append(job)

    ran = []
    kind = new_kind(run, concurrency=4, lane_concurrency=3)
    jobs.enqueue(kind, *(Job(lane=lane) for lane in ["dead"] * 20 + ["alive", "well"] * 3))
    start_job_runner()
    wait_until(lambda: len(ran) == 6 and len(stuck.entered) == 3)
    assert Job.objects.filter(lane="dead", attempts=1).count() == 3


def test_lanes_take_turns_and_each_keeps_its_order(new_kind, start_job_runner):
    ran = []
    kind = new_kind(lambda job: ran.append(job.key))
    jobs.enqueue(kind, *(Job(key=key, lane=key[0]) for key in ["a1", "a2", "a3", "b1", "b2", "c1"]))
    start_job_runner()
    wait_until(lambda: len(ran) == 6)
    assert ran == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_two_runners_run_each_job_once(new_kind, start_job_runner):
    ran = []
    kind = new_kind(lambda job: ran.append(job.args["n"]), concurrency=4, lane_concurrency=4)
    start_job_runner(), start_job_runner()
    jobs.enqueue(kind, *(Job(args={"n": n}) for n in range(40)))
    wait_until(lambda: not Job.objects.exists())
    assert sorted(ran) == list(range(40))


def test_a_stuck_sweep_delays_no_other_sweep_and_no_job(new_kind, stuck, monkeypatch):
    swept, ran = [], []
    monkeypatch.setattr(ports, "sweeps", [stuck.block, lambda: swept.append(1)])
    kind = new_kind(ran.append)
    worker = Worker()
    worker.start()
    try:
        wait_until(lambda: stuck.entered)
        jobs.enqueue(kind, Job())
        wait_until(lambda: ran and len(swept) >= 2)
    finally:
        worker.drain(10)
    assert len(stuck.entered) == 1


def test_stuck_jobs_delay_no_sweep(new_kind, stuck, monkeypatch):
    """Deadlines and the heartbeat are sweeps."""
    swept = []
    monkeypatch.setattr(ports, "sweeps", [lambda: swept.append(len(stuck.entered))])
    for kind in (new_kind(stuck.block), new_kind(stuck.wait_for_the_network, "other")):
        jobs.enqueue(kind, Job())
    worker = Worker()
    worker.start()
    try:
        wait_until(lambda: swept.count(2) >= 2)
        assert Job.objects.count() == 2
    finally:
        stuck.released.set()
        worker.drain(10)


def test_a_process_without_a_runner_wakes_the_workers_over_redis(stack):
    """The runner never polls, and is hidden from the commit, so only Redis can wake it."""
    ran = stack.python("""
        import time
        from unittest import mock
        from agentconsole.core import jobs
        from agentconsole.core.jobs import kinds, wakeups

        result = []
        kind = jobs.JobKind("over-redis", lambda job: result.append(job.key))
        with mock.patch.dict(kinds.registered, {kind.name: kind}, clear=True):
            runner = jobs.JobRunner(poll_seconds=3600)
            runner.start()
            wakeups.local_runners.clear()
            for key in ("first", "second"):  # the runner's first look may find the first
                deadline = time.monotonic() + 30
                while key not in result and time.monotonic() < deadline:
                    jobs.enqueue(kind, jobs.Job(key=key))
                    time.sleep(0.2)
            runner.stop(10)
            jobs.cancel(kind, "first", "second")
    """)
    assert set(ran) == {"first", "second"}
