"""One chaos run: traffic and faults side by side, a quiet end, then the checker."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from tests.chaos import checker
from tests.chaos.faults import KINDS, LEASE_SECONDS, Faults
from tests.chaos.gateway_client import pay_through_gateway
from tests.chaos.traffic import (
    CROWD,
    PATIENCE_SECONDS,
    REVIEWERS,
    Traffic,
    mixed_work,
    read_ledger,
)
from tests.harness.programs import wait_until
from tests.harness.stack import Stack

HERE = Path(__file__).parent
FAULTS_BETWEEN_CROWDS = 20


def schedule(count, dice, *, long_outages=False, kinds=KINDS):
    rounds = (dice.sample(kinds, len(kinds)) for _ in itertools.count())
    faults = [(kind, {}) for kind in itertools.islice(itertools.chain.from_iterable(rounds), count)]
    if long_outages:
        faults[count // 3] = "kill_redis", {"seconds": 60}
        faults[count * 2 // 3] = "kill_postgres", {"seconds": 60}
    return faults


def run(folder, *, sessions, faults, seed, work=mixed_work, without="", show=print):
    """A share of the sessions starts just before each fault, so that it finds them at work."""
    env = {"CHAOS_SEED": str(seed), "CHAOS_WITHOUT": without}
    env["AGENTCONSOLE_LEASE_SECONDS"] = str(LEASE_SECONDS)
    env["AGENTCONSOLE_SECOND_OPINION_SECONDS"] = "3"
    stack = Stack(folder, workers=2, agents=[HERE / "agents.py"], env=env, fsync=True)
    dice = random.Random(seed)
    with stack, ThreadPoolExecutor(64) as threads:
        stack.command("policy", "load", HERE / "policy.toml")
        striker = Faults(stack, dice)
        traffic = Traffic(stack, striker, seed, work)
        jobs = [threads.submit(traffic.review, person) for person in REVIEWERS]
        try:
            for number, (kind, options) in enumerate(faults):
                if number % FAULTS_BETWEEN_CROWDS == 0:
                    _crowd_one_budget(f"c{number}", traffic, striker, threads)
                share = range(
                    sessions * number // len(faults), sessions * (number + 1) // len(faults)
                )
                started = list(threads.map(traffic.start_session, share))
                jobs += [threads.submit(traffic.listen, session) for session in started[:1]]
                if work is mixed_work:
                    jobs += [threads.submit(pay_through_gateway, traffic, n) for n in share[:2]]
                time.sleep(dice.uniform(0.5, 2))
                show(f"fault {number + 1} of {len(faults)}: {kind.replace('_', ' ')}")
                striker.strike(kind, **options)
            with suppress(TimeoutError):  # the checker names what is stuck
                wait_until(lambda: _is_quiet(traffic), PATIENCE_SECONDS)
        finally:
            traffic.is_over.set()
        for job in jobs:
            job.result()
        return checker.check(stack, traffic, striker)


def _crowd_one_budget(customer, traffic, striker, threads):
    """Start more refunds at once than a budget holds, and kill a worker while they are paid."""
    starting = threads.map(partial(traffic.start_refund, customer), range(CROWD))

    def paid():
        return sum(line["key"].startswith(f"{customer}-") for line in read_ledger(traffic.stack))

    wait_until(lambda: paid() >= 5, PATIENCE_SECONDS)
    striker.strike("kill_worker")
    list(starting)


def _is_quiet(traffic):
    time.sleep(0.5)
    if None in traffic.told.values():
        return False
    routes = (f"sessions?status={status}" for status in ("running", "waiting", "running"))
    return not any(traffic.send("sam", "GET", route).json()["items"] for route in routes)
