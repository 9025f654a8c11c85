"""The cost of a step and of a resume, beside the peers, on one PostgreSQL."""

import statistics
from contextlib import closing
from functools import partial

import psycopg

from benchmarks import plot
from benchmarks.floors import floor
from benchmarks.ours import Ours
from benchmarks.peers.durable import Durable
from benchmarks.peers.graph import Graph
from benchmarks.table import Ratio, Row, interleaved, medians, spreads

OURS, WHOLE, DELTA, DBOS = "agentconsole", "LangGraph", "LangGraph, delta", "DBOS"

_SIZE = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def measure(stack, options):
    with (
        closing(Durable(_new_database(stack, "dbos"))) as durable,
        floor(stack, _new_database(stack, "floor")) as bare,
    ):
        all_of = {
            OURS: Ours(stack),
            WHOLE: Graph(_new_database(stack, "whole"), deltas=False),
            DELTA: Graph(_new_database(stack, "delta"), deltas=True),
            DBOS: durable,
        }
        yield _time_per_step(all_of | {"two bare commits": bare}, options.rounds)
        yield _long_session(all_of, options)
        yield _bytes(all_of)
        yield _resume(all_of | {"a bare view and task": bare}, options.rounds)


def _time_per_step(all_of, rounds):
    runs = {name: lambda c=c: statistics.mean(c.step_ms(200)) for name, c in all_of.items()}
    samples = interleaved(runs, rounds)
    return Row("Time per step, 200 steps", spreads(samples), _against_peers(samples, 1 / 3))


def _long_session(all_of, options):
    runs = [all_of[OURS].step_ms(2050) for _ in range(3)]
    samples = {
        "around step 20": [statistics.median(run[5:55]) for run in runs],
        "around step 2,000": [statistics.median(run[1975:2025]) for run in runs],
    }
    if options.plot:
        lines = {name: all_of[name].step_ms(2050) for name in (DBOS, DELTA)}
        plot.write(options.plot, {OURS: runs[-1], **lines})
    early, late = medians(samples).values()
    ratio = Ratio("late to early", late / early, 1.2)
    return Row("Time per step in a long session", spreads(samples), [ratio])


def _bytes(all_of):
    """Tables, indexes and dead rows, before any vacuum."""

    def megabytes(contestant):
        with psycopg.connect(contestant.url, autocommit=True) as database:
            (before,) = database.execute(_SIZE).fetchone()
            for _ in range(3):
                contestant.step_ms(200)
            return float(database.execute(_SIZE).fetchone()[0] - before) / 3e6

    samples = {name: [megabytes(contestant)] for name, contestant in all_of.items()}
    figures = [f"{name}: {found[0]:.2f} MB" for name, found in samples.items()]
    return Row("Bytes on disk, 200 steps", figures, _against_peers(samples, 1 / 4))


def _resume(all_of, rounds):
    short = f"{OURS}, after 2 steps"
    runs = {name: partial(contestant.resume_ms, 200) for name, contestant in all_of.items()}
    samples = interleaved(runs | {short: partial(all_of[OURS].resume_ms, 2)}, rounds)
    ms = medians(samples)
    ratios = [
        Ratio("to LangGraph's better", ms[OURS] / min(ms[WHOLE], ms[DELTA]), 1),
        Ratio("to our own after 2 steps", ms[OURS] / ms[short], 1.5),
    ]
    return Row("Decision to the tool's start, after 200 steps", spreads(samples), ratios)


def _against_peers(samples, share_of_langgraph):
    found = medians(samples)
    better = min(found[WHOLE], found[DELTA])
    return [
        Ratio("to LangGraph's better", found[OURS] / better, share_of_langgraph),
        Ratio("to DBOS", found[OURS] / found[DBOS], 1),
    ]


def _new_database(stack, name):
    with psycopg.connect(stack.postgres.url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return f"{stack.postgres.url.rpartition('/')[0]}/{name}"
