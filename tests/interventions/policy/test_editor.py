import re

from playwright.sync_api import expect

from tests.harness.browser import assert_accessible


def test_an_admin_builds_tries_saves_and_rolls_back_a_rule_without_toml(stack, open_as):
    stack.load_policy('[[rule]]\nname = "<b>no</b>"\nagent = "far"\noutside = true\nthen = "deny"')
    refused = stack.wait_for_request(stack.start_session("rebates", "41.5"))
    stack.decide(refused, "reject", comment="No receipt")

    page = open_as("ada", "/policy")
    expect(page.get_by_role("listitem").filter(has_text="<b>no</b>")).to_contain_text("Outside")
    assert_accessible(page)
    page.get_by_role("link", name="New rule for rebate").click()
    draft = page.locator("#draft")
    draft.get_by_label("Value").fill("50")
    draft.get_by_role("button", name="Add to condition").click()
    expect(draft.get_by_label("Condition", exact=True)).to_have_value("args.amount <= 50")
    draft.get_by_label("Deadline").fill("hidden, so it does not count")
    draft.get_by_role("radio", name="Allow").check()
    expect(draft.get_by_label("Deadline")).to_be_hidden()
    draft.get_by_label("Name", exact=True).fill("small")
    draft.get_by_label("Limit").fill("often")
    draft.get_by_role("button", name="Save rule").click()
    expect(draft.get_by_label("Limit")).to_have_accessible_description(re.compile("is not a rate"))
    expect(draft.get_by_label("Limit")).to_be_focused()

    draft.get_by_label("Limit").fill("3 per day")
    draft.get_by_role("button", name="Add another").click()
    for label, typed in (("Add up", "args.amount"), ("At most", "900"), ("Within", "30d")):
        draft.get_by_label(label).nth(1).fill(typed)
    page.get_by_label("Arguments").fill('{"amount": 49.99}')
    page.get_by_role("button", name="Try this call").click()
    expect(page.locator("#try")).to_contain_text("The rule small allows it.")
    expect(page.locator("#try")).to_contain_text("$0 of $900 used in 30 days")
    page.get_by_role("button", name="Try on history").click()
    expect(page.locator("#trial")).to_contain_text("No receipt")
    assert_accessible(page)
    draft.get_by_role("button", name="Save rule").click()
    expect(page.locator("#rules")).to_contain_text("At most 3 per 24h")
    stack.wait_for_event(stack.start_session("rebates", "20"), "turn.finished")

    page = open_as("ada", "/policy/file", color_scheme="dark")
    expect(page.locator("#source")).to_have_value(re.compile('when = "args.amount <= 50"'))
    assert_accessible(page)
    page.get_by_role("link", name="History").click()
    expect(page.locator("ins", has_text="args.amount <= 50").first).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Roll back").first.click()
    expect(page.locator("#toasts")).to_contain_text("Removed small")
    stack.decide(stack.wait_for_request(stack.start_session("rebates", "20")), "approve")
