"""Takes the pictures in docs/images/ from a real demo. Run it with `make screenshots`."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.harness.browser import launch
from tests.harness.demo import running_demo

IMAGES = Path(__file__).with_name("images")
SCREEN = {"width": 1440, "height": 900}


def take(page: Page, name: str) -> None:
    expect(page.locator("#connection")).to_have_attribute("data-state", "live")
    page.mouse.move(0, 0)
    page.evaluate("document.fonts.ready")
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")
    print(f"docs/images/{name}.png")


def open_request(page: Page, headline: str) -> None:
    page.goto("/inbox")
    page.goto(str(page.get_by_role("link", name=headline).get_attribute("href")))
    expect(page.locator("#panel").get_by_role("heading", name=headline)).to_be_visible()


def tour(page: Page) -> None:
    open_request(page, "Is the mark on screen")
    expect(page.get_by_alt_text("SCR-7041.png")).to_have_js_property("complete", True)
    take(page, "inspection")

    open_request(page, "Refund $480.00")
    expect(page.locator("#looked-up")).to_contain_text("just now")
    take(page, "inbox")

    session = page.get_by_role("link", name="Open session").get_attribute("href")
    page.get_by_role("button", name="Fill in Modify").click()
    expect(page.locator("[data-edit^=remove]")).to_have_count(1)
    page.get_by_label("note", exact=True).fill("Phone only; screen scratched.")
    page.locator("#comment").fill("The customer is keeping the case.")
    with page.expect_response("**/decision"):
        page.get_by_role("button", name="Approve with changes").click()

    page.goto(str(session))
    expect(page.locator("#session-bar")).to_contain_text("Idle")
    page.get_by_label("Send as").select_option("customer")
    page.get_by_label("Message", exact=True).fill("Thanks. Could I get a $20 coupon too?")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#session-bar")).to_contain_text("Waiting")
    take(page, "session")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=60_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_demo(Path(folder), "--history", "0") as demo,
        sync_playwright() as playwright,
    ):
        tab = launch(playwright).new_page(base_url=demo.url, viewport=SCREEN, locale="en-US")
        tab.goto(demo.links["admin"])
        tour(tab)
