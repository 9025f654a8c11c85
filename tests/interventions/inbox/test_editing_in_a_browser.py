"""Modify and the dialogs in Chromium: on a slow link, after a failure, and beside a colleague."""

import pytest
from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible, settled
from tests.harness.desk import ITEMS, ask, live, opened, refund, reply
from tests.harness.programs import wait_until

pytestmark = pytest.mark.slow


def hold(page, url):
    """Keeps the page's requests to this URL waiting. The function that it gives lets them go."""
    held = []
    page.route(url, lambda route: held.append(route))

    def release():
        wait_until(lambda: page.evaluate("true") and held)  # Playwright hears only while called
        page.unroute(url)  # which sends what is waiting

    return release


def test_sending_waits_for_a_removed_row_and_loses_no_typing_meanwhile(desk, open_as):
    request = ask(desk, refund(items=ITEMS), customer="slow")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}")), request)
    page.keyboard.press("e")
    release = hold(page, "**/form")

    page.get_by_label("amount", exact=True).fill("4")
    page.get_by_label("Remove items item 1").click()
    page.get_by_label("amount", exact=True).fill("40.00")
    page.locator("#comment").focus()
    page.keyboard.press("Control+Enter")
    release()

    assert "Refunded 40.00 on 10482 for [('CASE-07', 1)]" in reply(desk, request)


def test_a_failed_edit_sends_nothing_and_an_error_goes_when_its_retry_works(desk, open_as):
    request = ask(desk, refund(items=ITEMS), customer="retried")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}")), request)
    errors, held = page.locator(".toast--error"), []
    page.keyboard.press("e")
    page.route("**/form", lambda route: held.append(route))
    page.get_by_label("Remove items item 1").click()
    page.keyboard.press("Control+Enter")
    wait_until(lambda: page.evaluate("true") and held)[0].abort()
    expect(errors).to_contain_text("That change was not made")

    page.unroute("**/form")
    page.get_by_label("Remove items item 1").click()
    expect(errors).to_have_count(0)

    page.route("**/decision", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+Enter")
    expect(errors).to_contain_text("The server did not answer")
    settled(page).keyboard.press("Control+Enter")
    expect(errors).to_have_count(0)
    assert "[('CASE-07', 1)]" in reply(desk, request)


def test_leaving_with_edits_asks_first_and_a_refusal_is_on_screen(desk, open_as):
    request = ask(desk, refund(items=ITEMS * 4), customer="leaving")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}")), request)
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.keyboard.press("e")
    amount = page.get_by_label("amount", exact=True)
    amount.fill("200000")
    page.keyboard.press("Escape")

    page.keyboard.press("s")
    page.get_by_role("link", name="Unassigned").first.click()
    page.evaluate("setTimeout(() => location.reload())")
    wait_until(lambda: page.evaluate("true") and len(asked) == 3)
    assert asked == ["confirm", "confirm", "beforeunload"]
    expect(amount).to_have_value("200000")

    page.set_viewport_size(PHONE["viewport"])
    expect(page.locator("#editor")).to_contain_text("1 changed")
    page.get_by_label("Add item to items").scroll_into_view_if_needed()
    page.get_by_role("button", name="Approve with changes").click()
    expect(page.get_by_text("That is more than the order cost.")).to_be_in_viewport(ratio=1)
    desk.decide(request, "reject")


def test_a_reopened_dialog_starts_afresh_and_says_when_a_colleague_has_decided(desk, open_as):
    first, second = (ask(desk, refund(amount), customer="dialogs") for amount in ("11", "22"))
    page = opened(live(open_as("olga", "/inbox?customer=dialogs")), first)
    page.locator("#comment").fill("An old thought.")
    for key in ("Escape", "r", "3", "Escape"):
        page.keyboard.press(key)
    page.locator("#comment").fill("The new reason.")
    for key in ("Escape", "r", "Control+Enter"):
        page.keyboard.press(key)
    reply(desk, first)
    assert desk.api("ada").get(f"interrupts/{first['id']}").json()["comment"] == "The new reason."

    opened(page, second).keyboard.press("r")
    desk.decide(second, "approve", by="omar")

    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("omar approved this")
    expect(dialog.get_by_role("button", name="Reject")).to_be_disabled()
    assert_accessible(page)
