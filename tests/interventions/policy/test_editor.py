import re

import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible

pytestmark = pytest.mark.slow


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


@pytest.fixture
def second_admin(stack):
    stack.add_person("bea", "admin")
    yield
    stack.python("""
        from agentconsole.accounts import people
        from interventions.models import Notice
        from interventions.policy.models import Proposal, TwoPeople
        TwoPeople.objects.all().delete(), Proposal.objects.all().delete()
        Notice.objects.filter(kind="policy_review").delete()
        people.disable_person("bea", by=None)
    """)


def test_two_admins_clash_and_then_need_each_other(stack, open_as, second_admin):
    stack.load_policy('[[rule]]\nname = "large"\ntool = "rebate"\nthen = "ask"\napprovals = 2')
    ada, bea = (open_as(name, "/policy/rule?name=large") for name in ("ada", "bea"))
    for page, approvals in ((bea, "3"), (ada, "4")):
        page.get_by_label("People who must approve").fill(approvals)
        page.get_by_role("button", name="Save rule").dblclick()
        expect(bea.locator("#rules")).to_contain_text("3 approvers")
    expect(ada.locator("#clashes")).to_contain_text("bea changed this too")
    assert_accessible(ada)
    ada.get_by_role("radio", name="Use mine").check()
    ada.get_by_role("button", name="Continue").click()
    expect(ada.locator("#rules")).to_contain_text("4 approvers")

    ada.get_by_role("link", name="Proposals").click()
    ada.get_by_role("button", name="Turn on").click()
    ada.get_by_role("button", name="Require two people").click()
    expect(ada.locator("#toasts")).to_contain_text("now need two people")
    ada.goto("/policy/rule?name=large")
    ada.get_by_role("button", name="Remove…").click()
    ada.get_by_role("button", name="Remove the rule").click()
    expect(ada.locator("#verdict")).to_contain_text("It waits for bea")

    bea.goto("/inbox")
    bea.get_by_role("link", name="waits for an admin").click()
    assert_accessible(bea)
    bea.get_by_role("link", name="Removed large").click()
    expect(bea.locator("#trial .tried")).to_be_visible()
    assert_accessible(bea)
    bea.get_by_role("button", name="Accept and put in force").dblclick()
    expect(ada.locator("#proposal-head")).to_contain_text("Accepted by bea")
    assert stack.api("ada").get("policy").json()["rules"] == []


def test_an_admin_mends_a_mistyped_tool_in_a_new_list_of_reasons(stack, open_as):
    page = open_as("ada", "/policy/reasons/list")
    page.get_by_label("Tool", exact=True).fill("rebat")
    page.get_by_label("Reasons", exact=True).fill("No receipt.")
    page.get_by_role("button", name="Save reasons").click()
    expect(page.locator("#reason-list")).to_contain_text("Did you mean 'rebate'?")
    page.get_by_label("Tool", exact=True).fill("rebate")
    page.get_by_role("button", name="Save reasons").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Remove…").click()
    page.get_by_role("button", name="Remove the list").click()
    expect(page.locator("#toasts")).to_contain_text("Removed: Reasons for rebate")
