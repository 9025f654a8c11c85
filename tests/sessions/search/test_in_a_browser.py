import random

from playwright.sync_api import expect

from tests.harness.browser import assert_accessible


def test_a_search_shows_the_matching_line_and_opens_the_session_at_it(stack, open_as):
    order = f"#{random.randrange(10**8, 10**9)}"
    session = stack.start_session("page-clerk", "Good morning")
    later = ["More\n" * 40, "Still more\n" * 40]
    for turn, text in enumerate([f"我的水壶坏了, order {order}", *later], 1):
        stack.wait_for_event(session, "turn.finished", turn)
        stack.api("shop").post(f"sessions/{session}/messages", json={"text": text})
    page = open_as("olga", "/sessions")

    page.get_by_label("Search sessions").fill(f"水壶 {order}")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator(".match mark")).to_have_text(["水壶", order[1:]])
    page.get_by_role("button", name="More filters").click()
    assert_accessible(page)
    page.get_by_label("Taken over").check()
    expect(page.get_by_text("No session matches")).to_be_visible()
    page.get_by_label("Taken over").uncheck()
    page.locator(".match").click()

    line = page.locator(".step:target")
    expect(line).to_contain_text(order)
    expect(line).to_be_in_viewport()
    stack.api("shop").post(f"sessions/{session}/messages", json={"text": "One last thing"})
    expect(page.locator("#steps")).to_contain_text("One last thing")
    expect(line).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_label("Search sessions")).to_have_value(f"水壶 {order}")
