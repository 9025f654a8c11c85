"""The cost of a step and of a resume, beside the peers."""

import statistics
from contextlib import ExitStack, closing
from functools import partial

import psycopg

from benchmarks import plot, stacks
from benchmarks.floors import floor
from benchmarks.ours import Ours
from benchmarks.peers.durable import Durable
from benchmarks.peers.graph import Graph
from benchmarks.stacks import OURS
from benchmarks.table import Row, against, interleaved, medians, spreads

WHOLE, DELTA, DBOS = "LangGraph", "LangGraph with its delta channel", "DBOS"

_ALLOW = '[[rule]]\nname = "stores"\ntool = "store"\nthen = "allow"\n'
_SESSIONS_STORED = 4
_SIZE = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def measure(stack, options):
    steps = min(options.sized(200, least=10), 2000)
    with ExitStack() as running:
        all_of = {}
        for name, own in running.enter_context(stacks.versions(stack, options)).items():
            own.load_policy(_ALLOW)
            all_of[name] = Ours(own)
        peers = {
            WHOLE: Graph(_new_database(stack, "whole"), deltas=False),
            DELTA: Graph(_new_database(stack, "delta"), deltas=True),
            DBOS: Durable(_new_database(stack, "dbos")),
        }
        all_of |= {name: running.enter_context(closing(each)) for name, each in peers.items()}
        bare = running.enter_context(floor(_new_database(stack, "floor")))
        yield _reads(all_of | {"two bare commits": bare}, steps, options.rounds)
        yield _writes(all_of, steps // 2, options.rounds)
        yield _long_session(all_of, options)
        yield _bytes(all_of, steps)
        yield _resume(all_of[OURS], steps, options.rounds)


def _reads(all_of, steps, rounds):
    runs = {name: lambda c=c: statistics.mean(c.step_ms(steps)) for name, c in all_of.items()}
    samples = interleaved(runs, rounds)
    return Row(f"A step that reads, over {steps} steps", spreads(samples), against(samples, OURS))


def _writes(all_of, steps, rounds):
    runs = {
        name: lambda c=c: statistics.mean(c.step_ms(steps, writes=True))
        for name, c in all_of.items()
    }
    samples = interleaved(runs, rounds)
    title = f"A step that writes, allowed by a rule, over {steps} steps"
    return Row(title, spreads(samples), against(samples, OURS))


def _long_session(all_of, options):
    last = min(options.sized(2000, least=50), 2000)
    runs = [all_of[OURS].step_ms(last + 50) for _ in range(2)]
    samples = {
        "around step 30": [statistics.median(run[5:55]) for run in runs],
        f"around step {last:,}": [statistics.median(run[last - 25 : last + 25]) for run in runs],
    }
    if options.plot:
        lines = {DBOS: all_of[DBOS].step_ms(2050), "LangGraph, delta": all_of[DELTA].step_ms(2050)}
        plot.write(options.plot, {OURS: runs[-1], **lines})
    early, late = medians(samples).values()
    return Row("A step in a long session", spreads(samples), {"late to early": late / early})


def _bytes(all_of, steps):
    """Tables, indexes and dead rows, before any vacuum."""

    def size(contestant):
        if isinstance(contestant, Ours):  # its index follows a few seconds behind
            contestant.wait_for_search_index()
        with psycopg.connect(contestant.url, autocommit=True) as database:
            return float(database.execute(_SIZE).fetchone()[0])

    def kilobytes(contestant):
        before = size(contestant)
        for _ in range(_SESSIONS_STORED):
            contestant.step_ms(steps)
        return (size(contestant) - before) / _SESSIONS_STORED / 1000

    samples = {name: [kilobytes(contestant)] for name, contestant in all_of.items()}
    figures = {name: f"{found[0]:,.0f} KB" for name, found in samples.items()}
    return Row(f"Bytes on disk after {steps} steps", figures, against(samples, OURS))


def _resume(ours, steps, rounds):
    long = f"after {steps} steps"
    runs = {
        long: partial(ours.resume_ms, steps),
        "after 2 steps": partial(ours.resume_ms, 2),
    }
    samples = interleaved(runs, rounds)
    title = "From a decision to the tool's start, by the session's length"
    return Row(title, spreads(samples), against(samples, long))


def _new_database(stack, name):
    with psycopg.connect(stack.postgres.url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return f"{stack.postgres.url.rpartition('/')[0]}/{name}"
