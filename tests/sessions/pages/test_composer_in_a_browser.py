import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_take_over_and_a_hand_back_keep_an_author_that_was_just_chosen(stack, open_as):
    session = stack.start_session("page-clerk", "Good morning")
    stack.wait_for_event(session, "turn.finished")
    page = open_as("olga", f"/sessions/{session}")
    author = page.get_by_label("Send as")
    answering = author.locator("[value=agent]:not([hidden])")

    author.select_option("customer")
    page.get_by_role("button", name="Take over").click()
    expect(answering).to_have_count(1)
    expect(author).to_have_value("customer")

    page.get_by_role("button", name="Hand back").click()
    page.get_by_label("Note for the agent").press("Control+Enter")
    expect(answering).to_have_count(0)
    expect(author).to_have_value("customer")
