"""How soon a new request reaches 300 open inboxes, against a bare broadcast."""

import asyncio
import json
import re
import time

import psycopg
from websockets.asyncio.client import connect

from benchmarks.floors import bare_server
from benchmarks.services import NO_STORMS
from benchmarks.stacks import OURS
from benchmarks.table import Row, p95
from tests.harness.programs import wait_until

SOCKETS, PEOPLE, PER_SECOND, SECONDS = 300, 30, 20, 10

_OPEN_COUNT = re.compile(r'"counts":\{[^}]*"all":"(\d+)"')


def measure(stack, options):
    stack.load_policy(NO_STORMS)
    sockets, total = options.sized(SOCKETS), options.sized(PER_SECOND * SECONDS)
    names = [f"operator{number}" for number in range(options.sized(PEOPLE))]
    for name in names:
        stack.add_person(name, "operator")
    with bare_server(stack) as address:
        bare = asyncio.run(_bare(address, sockets))
    ours = asyncio.run(_ours(stack, names, sockets, total))
    stack.load_policy("rule = []")
    samples = {OURS: p95(ours), "a bare broadcast": p95(bare)}
    figures = {f"{name}, 95th percentile": f"{ms:.0f} ms" for name, ms in samples.items()}
    title = f"From a new request to {sockets} open inboxes, at {PER_SECOND} requests a second"
    yield Row(title, figures, {f"{OURS} to a bare broadcast": p95(ours) / p95(bare)})


async def _ours(stack, names, sockets, total):
    """From the moment a request is opened to the frame that counts it, on every socket."""
    url = f"{stack.url.replace('http', 'ws')}/ws/console"
    heard = [[] for _ in range(sockets)]
    inboxes = [
        asyncio.create_task(_inbox(url, stack.token(names[number % len(names)]), heard[number]))
        for number in range(sockets)
    ]
    await asyncio.to_thread(wait_until, lambda: all(heard))
    await asyncio.sleep(2)
    already = heard[0][-1][0]
    starts = []
    began = time.monotonic()
    for number in range(total):
        await asyncio.sleep(began + number / PER_SECOND - time.monotonic())
        starts.append(asyncio.create_task(asyncio.to_thread(stack.start_session, "payer")))
    await asyncio.gather(*starts)
    await asyncio.to_thread(wait_until, lambda: all(h[-1][0] >= already + total for h in heard))
    for inbox in inboxes:
        inbox.cancel()
    return [
        (next(at for count, at in frames if count > already + number) - opened_at) * 1000
        for number, opened_at in enumerate(_opening_times(stack, total))
        for frames in heard
    ]


async def _inbox(url, token, heard):
    headers = {"Authorization": f"Bearer {token}"}
    async with connect(url, additional_headers=headers, proxy=None, open_timeout=60) as page:
        await page.send(json.dumps({"watch": {"queue": "tab=all"}}))
        read = 0
        async for frame in page:
            if count := _OPEN_COUNT.search(frame):
                heard.append((int(count[1]), time.time()))
            if (read := read + 1) % 16 == 0:
                await page.send(json.dumps({"read": read}))


def _opening_times(stack, count):
    latest = "SELECT opened_at FROM interventions_interrupt ORDER BY opened_at DESC LIMIT %s"
    with psycopg.connect(stack.postgres.url) as database:
        return sorted(at.timestamp() for (at,) in database.execute(latest, [count]))


async def _bare(address, sockets):
    pages = [await connect(f"ws://{address}", proxy=None) for _ in range(sockets)]
    delays = []
    for _ in range(20):
        await asyncio.sleep(0.2)
        await pages[0].send(repr(time.time()))
        delays += await asyncio.gather(*map(_delay, pages))
    await asyncio.gather(*(page.close() for page in pages))
    return delays


async def _delay(page):
    sent = float(await page.recv())
    return (time.time() - sent) * 1000
