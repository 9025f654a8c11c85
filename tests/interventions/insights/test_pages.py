import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible

pytestmark = pytest.mark.slow


def test_an_operator_rehearses_three_decisions_side_by_side(stack, open_as):
    stack.load_policy("rule = []")
    request = stack.wait_for_request(session := stack.start_session("rebates", "80"))
    page = open_as("sam", f"/inbox/{request['id']}")
    rehearsal = page.locator("#rehearsal")
    rehearsal.get_by_role("button", name="Rehearse").click()
    expect(rehearsal.get_by_role("article").first).to_contain_text("from 1000 to 920")
    expect(page.locator("#rehearsal[hx-trigger]")).to_have_count(0)  # it has stopped polling

    page.get_by_role("button", name="Modify").click()
    page.get_by_label("amount", exact=True).fill("25")
    page.locator("#decision").get_by_role("button", name="Rehearse").click()
    columns = rehearsal.get_by_role("article")
    expect(columns).to_contain_text(["from 1000 to 920", "from 1000 to 975", "Rejected"])
    expect(columns).to_contain_text(["The turn ends here"] * 3)
    expect(page.get_by_label("amount", exact=True)).to_have_value("25")
    assert_accessible(page)
    assert stack.wait_for_request(session)["revision"] == 1
    stack.decide(request, "reject", by="sam", comment="Only rehearsed")

    for scheme in ("light", "dark"):
        page = open_as("sam", "/insights?agent=rebates", color_scheme=scheme)
        expect(page.get_by_role("group", name="Requests over time")).to_be_visible()
        assert_accessible(page)
    page.get_by_role("listitem").filter(has_text="Only rehearsed").get_by_role("link").click()
    expect(page.get_by_role("link", name="Pay a rebate of $80")).to_be_visible()
    assert_accessible(page)


def test_a_rejected_call_that_a_shadow_rule_would_have_allowed_stands_out(stack, open_as):
    stack.load_policy('[[rule]]\nname = "trial"\ntool = "rebate"\nthen = "allow"\nshadow = true')
    request = stack.wait_for_request(stack.start_session("rebates", "80"))
    stack.decide(request, "reject", comment="No receipt")
    shadows = open_as("sam", "/insights").locator("#shadow-rules")
    usual = shadows.locator("[href*='outcome=approved']").evaluate("e => getComputedStyle(e).color")
    expect(shadows.locator("[href*='outcome=rejected']")).not_to_have_css("color", usual)
