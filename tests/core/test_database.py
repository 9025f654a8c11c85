from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction

from agentconsole.core import clock
from agentconsole.core.models import Heartbeat


def test_a_row_that_is_read_for_update_loses_no_change_of_another_thread(db):
    Heartbeat.objects.create(name="counter", seen_at=clock.now(), counters=0)

    def add_one(_):
        with transaction.atomic():
            row = Heartbeat.objects.select_for_update().get()
            row.counters += 1
            row.save()
        connection.close()

    with ThreadPoolExecutor(24) as threads:  # more than the pool has connections
        list(threads.map(add_one, range(72)))

    assert Heartbeat.objects.get().counters == 72


def test_a_writer_can_commit_while_a_reader_is_part_way(db):
    Heartbeat.objects.bulk_create(Heartbeat(str(n), clock.now()) for n in range(500))
    reading = Heartbeat.objects.iterator(chunk_size=10)
    next(reading)

    def write():
        Heartbeat.objects.all().delete()
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(write).result()

    assert len(list(reading)) == 499
