"""Prometheus metrics. They come from the database, so every web process gives the same ones."""

import itertools
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Min
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from agentconsole.accounts.models import Person
from agentconsole.core import clock, workers
from agentconsole.core.jobs import Job, kinds
from agentconsole.core.models import Heartbeat
from agentconsole.monitoring.heartbeat import STEP_BUCKETS
from interventions.controls import breakers
from interventions.models import PRIORITIES, Breaker, Interrupt
from sessions import registry
from sessions.models import Session

_RECENT = timedelta(minutes=15)
_MAX_DECISIONS = 5000


def exposition(by: Person) -> bytes:
    return generate_latest(_Console(by))


class _Console(Collector):
    def __init__(self, by: Person) -> None:
        self._by = by

    def collect(self) -> Iterator[Metric]:
        yield from _queue(self._by)
        yield _decision_time(self._by)
        yield from _workers(self._by)
        yield _breakers(self._by)
        yield _jobs()


def _queue(by: Person) -> Iterator[Metric]:
    now, waiting = clock.now(), Interrupt.objects.visible_to(by).open()
    counts = dict(waiting.values_list("rank").annotate(Count("id")))
    depth = GaugeMetricFamily("agentconsole_open_requests", "Queue depth.", labels=["priority"])
    for rank, priority in enumerate(PRIORITIES):
        depth.add_metric([priority], counts.get(rank, 0))
    yield depth
    oldest = waiting.aggregate(at=Min("opened_at"))["at"] or now
    yield GaugeMetricFamily(
        "agentconsole_oldest_wait_seconds",
        "Age of the oldest open request.",
        (now - oldest).total_seconds(),
    )
    yield GaugeMetricFamily(
        "agentconsole_due_sessions",
        "Sessions that are running, or that wait for a worker.",
        Session.objects.visible_to(by).filter(due_at__lte=now).count(),
    )


def _decision_time(by: Person) -> Metric:
    recent = Interrupt.objects.visible_to(by).filter(resolved_at__gt=clock.now() - _RECENT)
    decided = recent.exclude(decided_by=None)
    times = decided.order_by("-resolved_at").values_list("opened_at", "resolved_at")
    waits = sorted((end - start).total_seconds() for start, end in times[:_MAX_DECISIONS] if end)
    metric = GaugeMetricFamily(
        "agentconsole_decision_seconds",
        "From a request's opening to a person's decision, over the last 15 minutes.",
        labels=["quantile"],
    )
    for quantile in (0.5, 0.9, 0.99) if waits else ():
        metric.add_metric([str(quantile)], waits[int(quantile * len(waits))])
    return metric


def _workers(by: Person) -> Iterator[Metric]:
    alive = list(workers.alive())
    sweeps = CounterMetricFamily("agentconsole_sweeps", "Rounds of the sweeper.", labels=["worker"])
    tasks = CounterMetricFamily("agentconsole_tasks", "Celery tasks run.", labels=["worker"])
    steps = HistogramMetricFamily(
        "agentconsole_step_seconds",
        "From one model reply to the next, without steps that waited for a person.",
        labels=["worker"],
    )
    bounds = [*map(str, STEP_BUCKETS), "+Inf"]
    for worker in alive:
        sweeps.add_metric([worker.name], worker.counters["sweeps"])
        tasks.add_metric([worker.name], worker.counters["tasks"])
        buckets = list(zip(bounds, itertools.accumulate(worker.counters["steps"]), strict=True))
        steps.add_metric([worker.name], buckets, worker.counters["step_seconds"])
    yield GaugeMetricFamily("agentconsole_workers", "Live processes that run turns.", len(alive))
    yield from (sweeps, tasks, steps)
    yield from _slots(alive, by)


def _slots(alive: list[Heartbeat], by: Person) -> Iterator[Metric]:
    free = GaugeMetricFamily(
        "agentconsole_free_slots", "Room for further turns.", labels=["worker"]
    )
    running = GaugeMetricFamily(
        "agentconsole_running_turns", "Turns that hold a slot.", labels=["worker", "agent"]
    )
    stuck = GaugeMetricFamily(
        "agentconsole_stuck_threads",
        "Threads of calls that timed out or were stopped, and whose code has not returned.",
        labels=["worker", "agent", "tool"],
    )
    visible = registry.agents_visible_to(by)
    for worker in alive:
        free.add_metric([worker.name], worker.counters.get("free_slots", 0))
        for agent, count in worker.counters.get("running", {}).items():
            if agent in visible:
                running.add_metric([worker.name, agent], count)
        for agent, tool, count in worker.counters.get("stuck_threads", ()):
            if agent in visible:
                stuck.add_metric([worker.name, agent, tool], count)
    yield from (free, running, stuck)


def _breakers(by: Person) -> Metric:
    metric = GaugeMetricFamily(
        "agentconsole_breaker_open",
        "1 while a failing model's or tool's calls are held back.",
        labels=["scope", "name"],
    )
    for breaker in Breaker.objects.all():
        if breakers.concerns(breaker, by):
            metric.add_metric([breaker.scope, breaker.name], breaker.opened_at is not None)
    return metric


def _jobs() -> Metric:
    due = Job.objects.filter(due_at__lte=clock.now())
    counts = dict(due.values_list("kind").annotate(Count("id")))
    metric = GaugeMetricFamily(
        "agentconsole_due_jobs",
        "Background jobs that are running, or that wait for a worker.",
        labels=["kind"],
    )
    for kind in sorted({*kinds.registered, *counts}):
        metric.add_metric([kind], counts.get(kind, 0))
    return metric
