"""Pages and idle workers on a full database, against a nearly empty one."""

import time
from contextlib import ExitStack
from functools import partial

import httpx
import psutil

from benchmarks.filling import fill
from benchmarks.stacks import new_stack
from benchmarks.table import Row, interleaved, medians

PAGES = {
    "inbox": "/inbox",
    "a request": "/inbox/{request}",
    "history": "/inbox/history",
    "sessions": "/sessions",
    "team board": "/team",
    "people": "/people",
    "audit log": "/audit",
}
REQUESTS, PEOPLE, ENTRIES = 50_000, 2000, 200_000

_IDLE_SECONDS = 15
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
    sizes = [options.sized(count, least=100) for count in (REQUESTS, PEOPLE, ENTRIES)]
    rounds = min(options.rounds * 2, 40)  # each decides a request from the list's first page
    with ExitStack() as running:
        small, large = (running.enter_context(new_stack(options)) for _ in range(2))
        fill(large, *sizes)
        idle = _idle_workers(small, large, sizes[0])
        fill(small, max(sizes[0] // 100, rounds + 1), *(size // 100 for size in sizes[1:]))
        title = "Pages with {:,} open requests, {:,} people and {:,} audit entries".format(*sizes)
        yield _pages(title, small, large, rounds)
        yield idle


def _pages(title, small, large, rounds):
    figures, ratios = {}, {}

    def compare(name, timers):
        few, many = medians(interleaved(dict(enumerate(timers)), rounds)).values()
        figures[name] = f"{many:.0f} ms, and {few:.0f} ms with a hundredth of the data"
        ratios[name] = many / few

    requests = {
        s: s.api("ada").get("interrupts?status=open").json()["items"] for s in (small, large)
    }
    for name, path in PAGES.items():
        paths = {s: path.format(request=found[0]["id"]) for s, found in requests.items()}
        compare(name, [_page_timer(s, own) for s, own in paths.items()])
        few, many = (
            s.python(_COUNT_QUERIES, path=own, cookie=s.cookie("ada")) for s, own in paths.items()
        )
        figures[name] += f"; {many} and {few} queries"
    compare("a decision", [_decision_timer(s, found) for s, found in requests.items()])
    return Row(title, figures, ratios)


def _page_timer(stack, path):
    browser = httpx.Client(base_url=stack.url, cookies=[stack.cookie("ada")], trust_env=False)
    return partial(_timed, lambda: browser.get(path, follow_redirects=True).raise_for_status())


def _decision_timer(stack, requests):
    def decide():
        time.sleep(0.1)  # lets the worker finish the turn that the last decision resumed
        return _timed(lambda: stack.decide(requests.pop(), "approve"))

    return decide


def _timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def _idle_workers(empty, full, waiting):
    for stack in (empty, full):
        stack.stop("worker-1")
        stack.start("worker-1")
    time.sleep(5)
    workers = [psutil.Process(stack.processes["worker-1"].pid) for stack in (empty, full)]
    before = [_cpu_ms(worker) for worker in workers]
    time.sleep(_IDLE_SECONDS)
    cpu = [(_cpu_ms(w) - ms) / _IDLE_SECONDS for w, ms in zip(workers, before, strict=True)]
    memory = [worker.memory_info().rss / 1e6 for worker in workers]
    figures = {
        "memory": f"{memory[1]:.0f} MB, and {memory[0]:.0f} MB with none",
        "CPU": f"{cpu[1]:.1f} ms a second, and {cpu[0]:.1f} with none",
    }
    ratios = {"memory": memory[1] / memory[0], "CPU": cpu[1] / cpu[0]}
    return Row(f"An idle worker with {waiting:,} waiting sessions", figures, ratios)


def _cpu_ms(process):
    times = process.cpu_times()
    return (times.user + times.system) * 1000
