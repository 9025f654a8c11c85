"""A long timeline in Chromium: how soon it opens, and whether typing keeps up with a stream."""

import time
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.ours import Ours
from benchmarks.table import Row, interleaved, medians, p95, spreads
from tests.harness.browser import launch

_TIME_KEYS = """() => {
    window.keyDelays = [];
    addEventListener("keydown", (key) => requestAnimationFrame(
        () => setTimeout(() => keyDelays.push(performance.now() - key.timeStamp))));
}"""


def measure(stack, options):
    # A step is three events.
    size = min(options.sized(5000, least=60), 6000)
    short, long = (Ours(stack).run(str(events // 3))[0] for events in (50, size))
    stack.python(
        "from sessions.models import Session; Session.objects.filter(id=id).update(agent='talker')",
        id=long,
    )
    with sync_playwright() as playwright:
        context = launch(playwright).new_context(base_url=stack.url)
        name, value = stack.cookie("sam")
        context.add_cookies([{"name": name, "value": value, "url": stack.url}])
        page = context.new_page()
        opens = {
            "50 events": partial(_open, page, short),
            f"{size:,} events": partial(_open, page, long),
        }
        samples = interleaved(opens, options.rounds * 2)
        keys = _type_during_stream(stack, page, long)
    few, many = medians(samples).values()
    typing = {"from a key to its paint while text streams, 95th percentile": f"{p95(keys):.0f} ms"}
    yield Row("Opening a timeline", spreads(samples) | typing, {"long to short": many / few})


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
