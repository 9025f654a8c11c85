import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.harness.browser import assert_accessible
from tests.harness.desk import live
from tests.harness.stack import Stack

pytestmark = pytest.mark.slow


def test_an_admin_adds_a_webhook_sees_it_fail_and_sends_it_again(tmp_path, open_page, receiver):
    allowed = {"AGENTCONSOLE_WEBHOOKS_ALLOW_PRIVATE": "true"}
    with Stack(tmp_path, production=False, env=allowed) as stack:
        page = open_page(stack.url, "/webhooks", cookie=stack.cookie("ada"))
        page.get_by_role("link", name="Add webhook").click()
        page.get_by_label("URL").fill("ftp://files.invalid")
        page.get_by_label("A turn finishes").uncheck()
        page.get_by_role("button", name="Add webhook").click()
        expect(page.get_by_text("Give a whole address")).to_be_visible()
        expect(page.get_by_label("A turn finishes")).not_to_be_checked()
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_role("button", name="Add webhook").click()
        page.get_by_text("Show the secret").click()
        secret = page.get_by_text("whsec_").inner_text()
        assert_accessible(page)

        page.get_by_role("link", name="Deliveries").click()
        expect(page.get_by_text("Nothing sent yet")).to_be_visible()
        receiver.status, receiver.answer_headers = 503, {"Retry-After": "600"}
        stack.start_session("treasurer")
        expect(page.get_by_text("Retrying")).to_be_visible()
        page.get_by_role("link", name="Failed").click()
        page.wait_for_url("**status=failed")
        page.get_by_text("Retrying").click()
        expect(page.get_by_role("button", name="Send all again")).to_have_count(0)
        expect(page.get_by_text("<b>answered</b>")).to_be_visible()
        assert_accessible(page)
        receiver.status = 200
        page.get_by_role("button", name="Send again").click()
        expect(page.get_by_text("Delivered")).to_be_visible()
        post = receiver.posts[-1]
        assert Webhook(secret).verify(post.raw, post.headers)["data"]["tool"] == "wire_money"

        receiver.status = 410
        live(page)
        stack.start_session("treasurer")
        expect(page.get_by_text("This webhook is off")).to_be_visible()
        expect(page.get_by_role("button", name="Send a test")).to_have_count(0)
        page.get_by_role("button", name="Turn on").click()
        expect(page.get_by_role("button", name="Send a test")).to_be_visible()

        page.get_by_role("link", name="Settings").last.click()
        page.get_by_role("button", name="Turn off").click()
        page.get_by_role("button", name="Turn on").click()
        page.get_by_role("link", name="Settings").last.click()
        page.get_by_role("button", name="Remove", exact=True).click()
        page.get_by_role("button", name="Remove the webhook").click()
        expect(page.get_by_text("No webhooks yet")).to_be_visible()
