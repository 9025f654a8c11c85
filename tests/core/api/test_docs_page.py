import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_openapi_page_calls_the_api_and_loads_nothing_from_elsewhere(stack, open_as):
    page = open_as(None, "/healthz")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")

    page.get_by_role("button", name="Authorize").click()
    bearer = page.locator("form").filter(has_text="BearerToken")
    bearer.locator("input").fill(stack.token("shop"))
    bearer.get_by_role("button", name="Apply credentials").click()
    bearer.locator(".btn-done").click()
    page.get_by_text("List Agents").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("parrot")
    assert all(url.startswith((stack.url, "data:")) for url in asked)
