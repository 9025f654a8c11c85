"""Each page's search on 100 times the data, on both databases."""

import time
from contextlib import ExitStack
from functools import partial

import httpx

from benchmarks.stacks import new_stack
from benchmarks.table import Row, interleaved, medians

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
    small = max(options.sized(SIZES[0]), 100)  # with fewer, some searches would find nothing
    sizes = small, max(options.sized(SIZES[1]), 2 * small)
    for database, production in (("PostgreSQL", True), ("SQLite", False)):
        with ExitStack() as running:
            browsers = {}
            for size in sizes:
                filled = running.enter_context(new_stack(options, production=production, workers=0))
                filled.stop("web")  # with SQLite it runs the sweeps, and would index too
                seconds = filled.python(_FILL, count=size)
                filled.start("web")
                cookies = [filled.cookie("ada")]
                browsers[size] = httpx.Client(base_url=filled.url, cookies=cookies, trust_env=False)
            yield _searches(database, browsers, options.rounds * 3, seconds)


def _searches(database, browsers, rounds, seconds):
    small, large = browsers
    figures = {"indexing": f"{large / seconds:.0f} sessions a second, each with an audit entry"}
    ratios = {}
    for page, path in PAGES.items():
        for name, text in SEARCHES.items():
            timers = {size: partial(_search, each, path, text) for size, each in browsers.items()}
            ms = medians(interleaved(timers, rounds))
            figures[f"{page}, {name}"] = f"{ms[large]:.0f} ms against {ms[small]:.0f} ms"
            ratios[f"{page}, {name}"] = ms[large] / ms[small]
    return Row(f"Searching {large:,} sessions against {small:,}, on {database}", figures, ratios)


def _search(browser, path, text):
    began = time.perf_counter()
    page = browser.get(path, params={"q": text}, timeout=60).raise_for_status()
    ms = (time.perf_counter() - began) * 1000
    has_results = 'class="match"' in page.text or "Refund the " in page.text
    assert has_results == (text != SEARCHES["no match"]), (path, text)
    return ms
