"""A long timeline in Chromium: how soon it opens, and whether typing keeps up with a stream."""

import time
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.ours import Ours
from benchmarks.table import Ratio, Row, interleaved, medians, p95, spreads
from tests.harness.browser import launch

_SMOOTH_MS = 50  # where browsers begin to call a task long

_TIME_KEYS = """() => {
    window.keyDelays = [];
    addEventListener("keydown", (key) => requestAnimationFrame(
        () => setTimeout(() => keyDelays.push(performance.now() - key.timeStamp))));
}"""


def measure(stack, options):
    # A step is three events.
    short, long = (Ours(stack).run(str(events // 3))[0] for events in (50, 5000))
    stack.python(
        "from sessions.models import Session; Session.objects.filter(id=id).update(agent='talker')",
        id=long,
    )
    with sync_playwright() as playwright:
        context = launch(playwright).new_context(base_url=stack.url)
        name, value = stack.cookie("sam")
        context.add_cookies([{"name": name, "value": value, "url": stack.url}])
        page = context.new_page()
        opens = {"50 events": partial(_open, page, short), "5,000": partial(_open, page, long)}
        samples = interleaved(opens, options.rounds * 2)
        keys = _type_during_stream(stack, page, long)
    few, many = medians(samples).values()
    ratios = [
        Ratio("5,000 to 50", many / few, 2),
        Ratio("ms from key to paint while text streams, 95th percentile", p95(keys), _SMOOTH_MS),
    ]
    yield Row("A timeline of 5,000 events", spreads(samples), ratios)


def _open(page, session):
    began = time.perf_counter()
    page.goto(f"/sessions/{session}")
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))")
    return (time.perf_counter() - began) * 1000


def _type_during_stream(stack, page, session):
    page.evaluate(_TIME_KEYS)
    stack.api("sam").post(f"sessions/{session}/messages", json={"text": "Talk"}).raise_for_status()
    page.get_by_text("word word word").filter(visible=True).first.wait_for(timeout=20_000)
    page.locator(".composer textarea").press_sequentially("Typing while it streams. " * 2, delay=40)
    return page.evaluate("keyDelays")
