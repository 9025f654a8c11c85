"""Pages and idle workers on a full database, against a nearly empty one."""

import time
from contextlib import ExitStack
from functools import partial

import httpx
import psutil

from benchmarks.filling import fill
from benchmarks.stacks import new_stack
from benchmarks.table import Ratio, Row, interleaved, medians

PAGES = {"inbox": "/inbox", "team board": "/team", "audit page": "/audit"}

_IDLE_SECONDS = 40
_COUNT_QUERIES = """
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    client = Client(SERVER_NAME="127.0.0.1")
    client.cookies[cookie[0]] = cookie[1]
    client.get(path, follow=True)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path, follow=True).status_code == 200
    result = len(queries)
"""


def measure(stack, options):
    with ExitStack() as running:
        small, large = (running.enter_context(new_stack(options)) for _ in range(2))
        idle = _idle_workers(small, large, options)
        fill(small, 1000)
        yield _pages(small, large, options.rounds * 5)
        yield idle


def _pages(small, large, rounds):
    figures, ratios = [], []
    timers = {name: partial(_page_timer, path=path) for name, path in PAGES.items()}
    for name, timer in (timers | {"decision": _decision_timer}).items():
        ms = medians(interleaved({"small": timer(small), "large": timer(large)}, rounds))
        figures.append(f"{name}: {ms['small']:.1f} ms, then {ms['large']:.1f} ms")
        ratios.append(Ratio(name, ms["large"] / ms["small"], 2))
    for name, path in PAGES.items():
        few, many = (
            s.python(_COUNT_QUERIES, path=path, cookie=s.cookie("ada")) for s in (small, large)
        )
        ratios.append(Ratio(f"{name}, {many} queries to {few}", many / few, 1))
    return Row("100,000 sessions against 1,000", figures, ratios)


def _page_timer(stack, path):
    browser = httpx.Client(base_url=stack.url, cookies=[stack.cookie("ada")], trust_env=False)
    return partial(_timed, lambda: browser.get(path, follow_redirects=True).raise_for_status())


def _decision_timer(stack):
    requests = stack.api("ada").get("interrupts?status=open").json()["items"]

    def decide():
        time.sleep(0.1)  # lets the worker finish the turn that the last decision resumed
        return _timed(lambda: stack.decide(requests.pop(), "approve"))

    return decide


def _timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def _idle_workers(empty, full, options):
    fill(full, 100_000)
    for stack in (empty, full):
        stack.stop("worker-1")
        stack.start("worker-1")
    time.sleep(5)
    workers = [psutil.Process(stack.processes["worker-1"].pid) for stack in (empty, full)]
    before = [_cpu_ms(worker) for worker in workers]
    time.sleep(_IDLE_SECONDS)
    cpu = [(_cpu_ms(w) - ms) / _IDLE_SECONDS for w, ms in zip(workers, before, strict=True)]
    memory = [worker.memory_info().rss / 1e6 for worker in workers]
    figures = [
        f"memory: {memory[0]:.0f} MB with none, {memory[1]:.0f} MB with 10,000",
        f"CPU: {cpu[0]:.1f} ms a second with none, {cpu[1]:.1f} with 10,000",
    ]
    ratios = [Ratio("memory", memory[1] / memory[0], 1.1), Ratio("CPU", cpu[1] / cpu[0], 1.1)]
    return Row("An idle worker with 10,000 waiting sessions", figures, ratios)


def _cpu_ms(process):
    times = process.cpu_times()
    return (times.user + times.system) * 1000
