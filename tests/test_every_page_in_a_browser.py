"""Follows every link of the console while hostile text is in all that an outsider controls."""

import json
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve

from tests.harness.browser import PHONE, settled
from tests.harness.desk import coupon, orders, refund
from tests.harness.programs import wait_until

pytestmark = pytest.mark.slow

MARKUP = (
    "\"'></title></textarea></option><x-planted></x-planted><img src=/planted onerror=alert(1)>"
    "<script>alert(1)</script> ![x](/planted) [x](javascript:alert(1)) {{7*7}}"
)
HOSTILE = f"退款 استرداد \u202egnp.exe\u200b {MARKUP}"
LONG = HOSTILE + "W" * 400
SHORT = '"><x-planted>\u202e 退款 استرداد'

MUST_REACH = {
    *("inbox", "request", "history", "storm", "team", "sessions", "session", "insights"),
    *("policy", "audit", "people", "tokens", "webhooks", "retention", "account"),
}

LINKS = """() => [...document.querySelectorAll("a[href]:not([download])")]
    .filter((link) => link.origin === location.origin).map((link) => link.pathname + link.search)"""

FAULTS = """() => {
    const found = [];
    const planted = `x-planted, img[src*=planted], [onerror], a[href^=javascript],
        script:not([src], [type="application/json"])`;
    for (const each of document.querySelectorAll(planted)) found.push(`markup: ${each.tagName}`);
    const texts = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const {data, parentElement} = texts.currentNode;
        if (data.includes("\\u202e")) found.push(`bidi: ${parentElement.outerHTML.slice(0, 90)}`);
    }
    return [...new Set(found)].slice(0, 5);
}"""

# A flush pane holds a table that is meant to scroll.
SPILLS = """() => [...document.querySelectorAll("html, main, .pane__body:not(.pane__body--flush)")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1)
    .map((each) => `spills sideways: ${each.cloneNode().outerHTML.slice(0, 90)}`)"""


AXE = """async (options) => (await axe.run({resultTypes: ["violations"], ...options})).violations
    .map((each) => `axe ${each.id}: ${each.nodes[0].html.slice(0, 120)}`)"""


def plant(stack):
    """Give the pages that hold the text, and the requests to close afterwards."""
    customer = {"id": SHORT, "name": HOSTILE, "url": "https://example.com/" + "\"'><x-planted>"}

    def ask(*calls):
        message = orders(*calls, saying=LONG)
        session = stack.start_session("clerk", message, customer=customer, metadata={SHORT: LONG})
        return stack.wait_for_request(session)

    item = {"name": LONG, "sku": SHORT, "quantity": 1, "price": "1"}
    modified = ask(refund(items=[item], note=LONG))
    stack.decide(modified, "modify", args=modified["args"] | {"note": HOSTILE}, comment=LONG)
    stack.wait_for_event(modified["session"], "turn.finished")
    stack.decide(ask(coupon(LONG)), "reject", comment=HOSTILE)
    name = SHORT.replace("\u202e", "")  # the API refuses that in a name
    outside = {"agent": name, "conversation": name, "key": name, "tool": name}
    outside |= {"summary": HOSTILE, "args": {SHORT: {HOSTILE: [LONG]}}, "customer": customer}
    sent = stack.api("shop").post("interrupts", content=json.dumps(outside))
    assert sent.status_code == 201, sent.text
    requests = [
        modified,
        sent.json(),
        ask(("inspect_part", {"part": LONG})),
        ask(("ask_operator", {"question": HOSTILE, "choices": [LONG, SHORT]})),
    ]
    storm = ask(*(coupon(f"{n}{LONG}") for n in range(5)))
    wait_until(lambda: len(stack.events(storm["session"], "interrupt.opened")) == 5)
    stack.api("olga").post(f"interrupts/{modified['id']}/notes", json={"text": LONG})
    pages = [f"/inbox/{each['id']}" for each in requests]
    pages += [f"/sessions/{each['session']}" for each in requests[:3]]
    return pages, [each["session"] for each in [*requests[2:], storm]], sent.json()


def faults_of(page):
    page.evaluate(Axe().axe_script)
    found = page.evaluate(FAULTS) + page.evaluate(SPILLS) + page.evaluate(AXE, {})
    page.emulate_media(color_scheme="dark")
    found += [f"dark, {each}" for each in page.evaluate(AXE, {"runOnly": ["color-contrast"]})]
    page.emulate_media(color_scheme="light")
    wide = page.viewport_size
    page.set_viewport_size(PHONE["viewport"])
    found += [f"on a phone, {each}" for each in page.evaluate(SPILLS)]
    page.set_viewport_size(wide)
    return found


@pytest.mark.timeout(500)
def test_hostile_text_stays_text_on_every_page_and_axe_finds_nothing(stack, open_as):
    stack.load_policy("rule = []")
    waiting, sessions, outside = plant(stack)
    page = open_as("ada", "/account")
    page.on("request", lambda sent: "planted" in urlsplit(sent.url).path and fetched.append(sent))
    fetched, faults = [], {}
    reached = {resolve(each).url_name for each in waiting}
    while waiting:
        path = waiting.pop()
        response = page.goto(path)
        assert response.ok, path
        faults[path] = faults_of(settled(page))
        for link in page.evaluate(LINKS):
            name = resolve(urlsplit(link).path).url_name
            if name not in reached and is_page(page, link):
                waiting.append(link)
            reached.add(name)
    for session in sessions:
        stack.api("shop").post(f"sessions/{session}/cancel")
    stack.decide(outside, "reject")

    assert reached >= MUST_REACH
    assert not fetched
    report = [f"{path}: {each}" for path, found in faults.items() for each in found]
    assert not report, "\n".join(report)


def is_page(page, link):
    """Not a download, and not a dead link."""
    answer = page.request.get(link)
    assert answer.ok, f"{page.url} links to {link}, which gives {answer.status}"
    return answer.headers["content-type"].startswith("text/html")
