from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from agentconsole.core import clock
from agentconsole.core.models import Heartbeat, Job
from tests.harness.programs import wait_until


def write(number):
    try:
        if number % 2:
            return Job.objects.create(kind=str(number))
        with transaction.atomic():
            return Job.objects.create(kind=str(number))
    finally:
        connection.close()


def test_writers_go_in_the_order_in_which_they_came(db):
    with ThreadPoolExecutor(12) as threads, transaction.atomic():
        for number in range(12):
            threads.submit(write, number)
            wait_until(lambda waiting=number + 2: len(connection.write_queue) == waiting)

    assert [int(job.kind) for job in Job.objects.order_by("id")] == list(range(12))


def test_a_writer_gives_up_on_one_that_never_finishes(db, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        with pytest.raises(OperationalError, match="one write has taken over"):
            thread.submit(write, 0).result()
        assert len(connection.write_queue) == 1


def test_a_turn_ends_however_its_write_does(db):
    def add():
        Heartbeat.objects.create(name="same", seen_at=clock.now())

    add()
    for failing in (add, transaction.atomic(add)):
        with pytest.raises(IntegrityError):
            failing()
        assert len(connection.write_queue) == 0
    with transaction.atomic():
        connection.close()
        assert len(connection.write_queue) == 0
