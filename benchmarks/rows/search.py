"""Each page's search on 100 times the data, on both databases."""

import time
from contextlib import ExitStack
from functools import partial

import httpx

from benchmarks.stacks import new_stack
from benchmarks.table import Ratio, Row, interleaved, medians

SIZES = (100, 10_000)
PAGES = {
    "sessions": "/sessions",
    "history": "/inbox/history",
    "inbox": "/inbox",
    "audit log": "/audit",
}
SEARCHES = {
    "an order": "#75247",
    "Chinese": "水壶",
    "no match": "trombone",
    "a word in nearly all": "parcel",
    "that word and an order": "parcel #75247",
    "a word in 1 of 100": "kettle",
}
_FILL = "from benchmarks.conversations import fill; result = fill(count)"


def measure(stack, options):
    for database, production in (("PostgreSQL", True), ("SQLite", False)):
        with ExitStack() as running:
            browsers = {}
            for size in SIZES:
                filled = running.enter_context(new_stack(options, production=production, workers=0))
                filled.stop("web")  # with SQLite it runs the sweeps, and would index too
                seconds = filled.python(_FILL, count=size)
                filled.start("web")
                cookies = [filled.cookie("ada")]
                browsers[size] = httpx.Client(base_url=filled.url, cookies=cookies, trust_env=False)
            yield _searches(database, browsers, options.rounds * 3, seconds)


def _searches(database, browsers, rounds, seconds):
    small, large = SIZES
    figures = [f"indexing: {large / seconds:.0f} sessions a second, each with an audit entry"]
    ratios = []
    for page, path in PAGES.items():
        for name, text in SEARCHES.items():
            timers = {size: partial(_search, browsers[size], path, text) for size in SIZES}
            ms = medians(interleaved(timers, rounds))
            label = f"{page}, {name}, {ms[small]:.0f} ms and {ms[large]:.0f} ms"
            ratios.append(Ratio(label, ms[large] / ms[small], 2))
    return Row(f"Searching {large:,} sessions against {small:,}, on {database}", figures, ratios)


def _search(browser, path, text):
    began = time.perf_counter()
    page = browser.get(path, params={"q": text}, timeout=60).raise_for_status()
    ms = (time.perf_counter() - began) * 1000
    has_results = 'class="match"' in page.text or "Refund the " in page.text
    assert has_results == (text != SEARCHES["no match"]), (path, text)
    return ms
