from playwright.sync_api import expect

from tests.harness.desk import ITEMS, ask, live, opened, refund

NO_OTHER_MEMBER = 999_999


def test_after_a_storms_last_request_the_whole_queue_goes_on(desk, open_as):
    last, other = (ask(desk, refund(amount), customer="after-storm") for amount in ("1", "2"))
    path = f"/inbox/{last['id']}?customer=after-storm&storm={NO_OTHER_MEMBER}"
    page = live(open_as("olga", path))

    opened(page, last).keyboard.press("a")

    expect(opened(page, other).locator("#rows")).to_contain_text("Refund $2")
    assert "storm=" not in page.url
    desk.decide(other, "reject")


def test_removing_an_item_in_modify_leaves_the_cursor_in_that_list(desk, open_as):
    request = ask(desk, refund(items=ITEMS), customer="removing")
    page = live(open_as("olga", f"/inbox/{request['id']}"))
    opened(page, request).keyboard.press("e")

    page.locator("[data-edit^=remove]").last.press("Enter")

    expect(page.locator(f"#editor input[value='{ITEMS[0]['price']}']:visible")).to_be_focused()
    desk.decide(request, "reject")
