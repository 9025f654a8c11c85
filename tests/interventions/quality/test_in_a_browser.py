"""Spot checks in Chromium, on the production stack."""

import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible, settled
from tests.harness.desk import ask, coupon, live, opened, orders, refund, reply

pytestmark = pytest.mark.slow

POLICY = """
[[rule]]
name = "checked-coupons"
tool = "issue_coupon"
then = "allow"
spot_check = "100%"
"""


def showing(page, text):
    expect(page.locator("#headline")).to_contain_text(text)
    expect(settled(page).locator("body[data-guarded]")).to_have_count(0)
    return live(page)


def test_a_supervisor_works_through_draws_and_a_flag_by_keyboard(stack, open_as):
    stack.load_policy(POLICY)
    for name in ("first", "second"):
        session = stack.start_session("clerk", orders(coupon(f"{name}@example.com")))
        stack.wait_for_event(session, "turn.finished")
    request = ask(stack, refund(), customer="flagged-customer")
    olga = opened(live(open_as("olga", f"/inbox/{request['id']}")), request)
    olga.keyboard.press("a")
    reply(stack, request)
    olga.goto(f"/inbox/{request['id']}")
    olga.get_by_role("link", name="Flag", exact=True).click()
    olga.get_by_label("What looks wrong").fill("I was too quick.")
    olga.get_by_role("button", name="Flag it").click()
    expect(olga.locator("#toasts")).to_contain_text("Flagged")
    assert stack.api("olga").get("insights/people/olga").json()["figures"]["timed"] >= 1

    sam = live(open_as("sam", "/spot-checks"))
    sam.keyboard.press("j")
    assert_accessible(showing(sam, "first@example.com"))
    ada = showing(open_as("ada", sam.url), "first@example.com")
    expect(ada.locator("#state")).to_contain_text("sam has this one open")
    sam.keyboard.press("a")
    expect(ada.locator("#state")).to_contain_text("sam marked this right")
    expect(ada.get_by_role("button", name="Right A")).to_be_disabled()

    showing(sam, "second@example.com").keyboard.press("r")
    sam.keyboard.press("Control+Enter")
    expect(sam.locator("#wrong")).to_contain_text("Choose a reason")
    settled(sam).keyboard.press("2")
    sam.keyboard.press("Control+Enter")
    expect(showing(sam, "480").locator("#panel")).to_contain_text("I was too quick.")

    erased = stack.api("ada").post("erasures", json={"customer": "flagged-customer"})
    assert erased.is_success, erased.text
    expect(sam.get_by_text("Nothing to check")).to_be_visible()
    expect(sam.locator("#panel")).to_have_count(0)
    sam.get_by_role("link", name="Error rates").click()
    expect(sam.get_by_role("row", name="checked-coupons")).to_contain_text("1 of 2")
    assert_accessible(sam)
