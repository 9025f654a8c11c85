import pytest
from playwright.sync_api import expect

from tests.harness.desk import ITEMS, ask, live, opened, refund

pytestmark = pytest.mark.slow

NO_OTHER_MEMBER = 999_999

# Keeps back the panel's answer, and notes when the socket says that its request has closed.
HOLD_THE_PANEL = """async () => {
  const mark = (name) => document.documentElement.toggleAttribute(name, true);
  const scripts = document.querySelector("script[src*='/js/']").src.split("/js/")[0];
  const { onPart } = await import(`${scripts}/js/live.js`);
  onPart("request", (news) => news.is_open || mark("data-heard"));
  const released = new Promise((resolve) => (window.release = resolve));
  const send = window.fetch;
  window.fetch = async (address, ...rest) => {
    const answer = await send(address, ...rest);
    if (String(address).endsWith("part=panel")) await (mark("data-held"), released);
    return answer;
  };
}"""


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


def test_a_decision_that_is_heard_while_the_panel_loads_is_not_lost(desk, open_as):
    request = ask(desk, refund(), customer="loading")
    page = opened(live(open_as("olga", f"/inbox/{request['id']}?customer=loading")), request)
    page.evaluate(HOLD_THE_PANEL)
    page.locator("a.row").click()
    expect(page.locator("html[data-held]")).to_have_count(1)

    desk.decide(request, "reject", by="omar")
    expect(page.locator("html[data-heard]")).to_have_count(1)
    page.evaluate("release()")

    assert opened(page, request).get_by_role("button", name="Approve A").is_disabled()
