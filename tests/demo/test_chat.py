import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible, settled

pytestmark = pytest.mark.slow


def test_a_visitor_chats_with_the_shop_and_sees_both_sides(demo, visit):
    chat = visit("supervisor", "/demo/chat")
    assert_accessible(chat)

    chat.get_by_label("Your message").fill("   ")
    chat.keyboard.press("Enter")
    expect(chat.get_by_role("alert")).to_have_text("Write a message.")
    chat.get_by_role("button", name="My phone arrived scratched").click()
    expect(chat.locator("#status")).to_have_text("Waiting for a person to check this")
    assert "issue_refund" not in chat.content()
    assert_accessible(chat)

    with chat.context.expect_page() as opened:
        chat.get_by_role("link", name="Open the console's side").click()
    console = opened.value
    console.get_by_role("link", name="Open the request").click()
    console.wait_for_url("**/inbox/*")
    settled(console).get_by_label("comment").first.fill("We need a photo first.")
    console.get_by_role("button", name="Reject R").click()
    console.keyboard.press("Control+Enter")
    expect(chat.locator("#status")).to_be_empty()

    chat.get_by_label("Your message").fill("<i>Thanks</i> 谢谢")
    chat.keyboard.press("Enter")
    expect(chat.locator(".bubble--customer").last).to_contain_text("<i>Thanks</i> 谢谢")
    chat.get_by_label("Your message").fill(" ")
    chat.keyboard.press("Enter")
    expect(chat.get_by_role("alert")).to_have_text("Not sent. Write a message.")
    chat.reload()
    expect(chat.locator(".bubble--agent > .prose").first).to_be_visible()
    expect(chat.locator(".bubble--customer")).to_have_count(2)

    chat.get_by_role("button", name="New chat").click()
    expect(chat.get_by_role("heading", name="How can we help?")).to_be_visible()
