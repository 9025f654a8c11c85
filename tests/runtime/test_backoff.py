from agentconsole.runtime.backoff import Backoff


def test_waits_double_up_to_the_longest_however_many_failures_there_were():
    backoff = Backoff.doubling(0.5, 3)
    assert [backoff.after(failures) for failures in (1, 2, 3, 4, 10**6)] == [0.5, 1, 2, 3, 3]


def test_jitter_spreads_a_wait_over_its_range():
    waits = {Backoff((10, 100), jitter=(1, 1.2)).after(2) for _ in range(50)}
    assert len(waits) > 1
    assert 100 <= min(waits) <= max(waits) <= 120
