"""The main job over HTTP, beside the peers: start, request, decision, write and answer."""

import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psycopg

from benchmarks import stacks
from benchmarks.clients import clients_of
from benchmarks.services import NO_STORMS, Console, peer
from benchmarks.stacks import OURS
from benchmarks.table import Row, against, interleaved, spreads

CLIENTS, SECONDS = 16, 3
PEERS = {
    "DBOS with a worker": ("durable", True),
    "DBOS in one process": ("durable", False),
    "LangGraph with a worker": ("graph", True),
    "LangGraph in one process": ("graph", False),
    "the floor, bare Django and Celery": ("bare", True),
}

_IS_LOCKED = "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND granted"


def measure(stack, options):
    seconds = max(SECONDS * options.size, 0.1)
    with ExitStack() as running:
        consoles = {}
        for name, own in running.enter_context(stacks.versions(stack, options)).items():
            own.load_policy(NO_STORMS)
            consoles[name] = Console(own)
        services = consoles | {
            name: running.enter_context(peer(stack, library, has_worker=has_worker))
            for name, (library, has_worker) in PEERS.items()
        }
        yield from _throughput(services, seconds, -(-options.rounds // 2))
        yield _decision_to_start(services, options.rounds * 2)
        yield _audit_lock(consoles, seconds)


def _throughput(services, seconds, rounds):
    runs = {name: partial(_busy, service, seconds) for name, service in services.items()}
    samples = interleaved(runs, rounds)
    rates = {name: [rate for rate, _ in found] for name, found in samples.items()}
    title = f"Whole approvals a second, {CLIENTS} clients"
    yield Row(title, spreads(rates, "a second"), against(rates, OURS))
    figures = {}
    for name, found in samples.items():
        parts = {part: statistics.mean(cpu[part] for _, cpu in found) for part in found[0][1]}
        shares = ", ".join(f"{ms:.0f} {part}" for part, ms in parts.items())
        figures[name] = f"{sum(parts.values()):.0f} ms: {shares}"
    yield Row("CPU time of one approval", figures)


def _busy(service, seconds):
    with clients_of(service) as clients:
        before = service.cpu_ms()
        runs, took = clients.approvals(CLIENTS, seconds)
        cpu = {part: (ms - before[part]) / len(runs) for part, ms in service.cpu_ms().items()}
        assert service.paid_at(runs[-1]), "A run ended without its write."
    return len(runs) / took, cpu


def _decision_to_start(services, rounds):
    samples = interleaved({name: partial(_resume_ms, s) for name, s in services.items()}, rounds)
    return Row(
        "From a decision over HTTP to the tool's start", spreads(samples), against(samples, OURS)
    )


def _resume_ms(service):
    with clients_of(service) as clients:
        run, request = clients.open_request()
        time.sleep(0.15)  # until it really waits
        sent = time.time()
        service.approve(request)
        time.sleep(0.05)  # asking at once would take time from the service
        clients.finish(run)
        return (service.paid_at(run) - sent) * 1000


def _audit_lock(consoles, seconds):
    figures = {}
    for name, console in consoles.items():
        share, each_ms = _locked(console, 1, seconds)
        held_ms = share * each_ms
        figures[f"{name}, one client"] = (
            f"{held_ms:.1f} ms of an approval's {each_ms:.0f} ms, or {share:.0%}"
        )
        figures[f"{name}, the ceiling that follows"] = f"{1000 / held_ms:.0f} approvals a second"
        share, _ = _locked(console, CLIENTS, seconds)
        figures[f"{name}, {CLIENTS} clients"] = f"{share:.0%} of the time"
    return Row("How long the audit chain's lock is held", figures)


def _locked(console, count, seconds):
    """Return the share of samples in which the lock was held, and the ms for each approval."""
    seen = Counter()
    with (
        clients_of(console) as clients,
        psycopg.connect(console.url, autocommit=True) as database,
        ThreadPoolExecutor(1) as thread,
    ):
        working = thread.submit(clients.approvals, count, seconds)
        while not working.done():
            seen[database.execute(_IS_LOCKED).fetchone()[0]] += 1
            time.sleep(0.001)
        runs, took = working.result()
    assert seen[True], "No sample found the lock held. Use a larger --size."
    return seen[True] / seen.total(), took * 1000 / len(runs)
