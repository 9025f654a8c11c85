import threading
from queue import SimpleQueue

from agentconsole.runtime.threads import Threads


def test_jobs_that_hang_hold_up_no_other():
    threads, all_here = Threads("test", idle_seconds=60), threading.Barrier(21, timeout=60)
    for _ in range(20):
        threads.submit(all_here.wait)

    all_here.wait()

    threads.close()
    assert "test" not in [thread.name for thread in threading.enumerate()]


def test_a_bounded_pool_does_every_job_in_order_before_it_closes():
    done, ends = [], []
    threads = Threads("test", idle_seconds=60, most=1, at_end=lambda: ends.append(len(done)))
    for number in range(100):
        threads.submit(lambda number=number: done.append(number))

    threads.close()

    assert (done, ends) == (list(range(100)), [100])


def test_no_job_is_lost_to_a_thread_that_is_just_ending():
    threads, done = Threads("test", idle_seconds=0, most=1), SimpleQueue()
    for number in range(500):
        threads.submit(lambda number=number: done.put(number))
        assert done.get(timeout=60) == number
    threads.close()
