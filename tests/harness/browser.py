"""A real Chromium, in which any script error or breach of the CSP fails the test."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.harness.programs import find_program

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
PATIENCE_MS = 60_000  # outlasts the 30 s after which a page reads everything again

# Tests provoke refusals and outages on purpose, and Chromium logs each as an error.
_PROVOKED = (
    "the server responded with a status of 4",
    "WebSocket connection to",
    "net::ERR_",
    "htmx:error: Failed to fetch",  # also when a page is left with a request under way
)
_MISSING_ASSET = "/static/"

# A page shows before its modules have run, and htmx starts in a timer after them. The inbox's rows
# are then replaced by those of the socket, and a click that straddles that is lost.
_MARK_READINESS = """
    const mark = (name) => document.documentElement.toggleAttribute(name, true);
    addEventListener("load", () => setTimeout(mark, 0, "data-loaded"));
    window.WebSocket = class extends WebSocket {
        constructor(...given) {
            super(...given);
            this.addEventListener("message", ({data}) => {
                if (String(data).includes('"queue":')) mark("data-listed");
            });
        }
    };
"""


def launch(playwright):
    # The headless shell has no browser UI to draw, and opens a page much faster.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=find_program(*names, package="chromium"))


def settled(page):
    """Wait until no form awaits its answer, and no request is being opened."""
    expect(page.locator("html:not([data-loaded]), .htmx-request, [inert]")).to_have_count(0)
    return page


def assert_accessible(page):
    page.wait_for_load_state()
    expect(page.locator("body[data-guarded]")).to_have_count(0)  # buttons are dimmed meanwhile
    violations = Axe().run(page).response["violations"]
    found = [(each["id"], [node["html"][:200] for node in each["nodes"]]) for each in violations]
    assert not found, f"axe found on {page.url}: {found}"


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, `asyncio.run` fails on this thread."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def browser_errors():
    """What went wrong in the pages. A test that expects an error removes it."""
    errors = []
    yield errors
    assert not errors


@pytest.fixture
def open_page(browser, browser_errors):
    """`open_page(base_url, path, cookie=None, **context_options)`, on any server.

    After any navigation, actions on locators and `expect` wait until the page's scripts have run.
    `page.keyboard` and `page.evaluate` wait for nothing.
    """
    contexts = []

    def hold_until_loaded(page):
        page.add_locator_handler(page.locator("html:not([data-loaded])"), lambda: None)

    def note(message):
        is_asset = _MISSING_ASSET in message.location.get("url", "") and "404" in message.text
        if message.type == "error" and (is_asset or not any(p in message.text for p in _PROVOKED)):
            browser_errors.append(f"{message.text} ({message.location.get('url')})")

    def open_page(url, path="/", *, cookie=None, **options):
        options = {"viewport": {"width": 1440, "height": 900}, **options}
        context = browser.new_context(base_url=url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", note)
        context.on("weberror", lambda failure: browser_errors.append(_account_of(failure)))
        context.add_init_script(f"{{{_MARK_READINESS}}}")
        if cookie:
            context.add_cookies([{"name": cookie[0], "value": cookie[1], "url": url}])
        page = context.new_page()
        hold_until_loaded(page)
        page.goto(path)
        page.wait_for_selector("html[data-loaded]", state="attached")
        return page

    yield open_page
    for context in contexts:
        context.close()


def _account_of(failure):
    return f"{failure.error.stack or failure.error} ({failure.page and failure.page.url})"


@pytest.fixture
def open_as(stack, open_page):
    """`open_as("olga", "/sessions", color_scheme="dark")` gives a signed-in page of the stack."""

    def open_as(name, path="/", **options):
        return open_page(stack.url, path, cookie=name and stack.cookie(name), **options)

    return open_as
