"""A second opinion in Chromium, on the production stack."""

from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible
from tests.harness.desk import ask, live, opened, refund, reply

POLICY = """
[[rule]]
name = "checked-refunds"
agent = "checked-clerk"
tool = "issue_refund"
then = "allow"
second_opinion = true
"""


def test_an_objection_stops_an_allowed_call_and_a_person_sends_its_change(stack, open_as):
    stack.load_policy(POLICY)
    request = ask(stack, refund(), customer="Ines", agent="checked-clerk", saying="Only the phone.")
    olga = opened(live(open_as("olga", f"/inbox/{request['id']}")), request)

    objection = olga.get_by_role("list", name="To check").get_by_role("listitem").first
    expect(objection).to_contain_text(
        "would modify this: It also refunds the case. “Only the phone”"
    )
    expect(objection).not_to_contain_text("never said")
    assert_accessible(olga)
    wide = olga.viewport_size
    olga.set_viewport_size(PHONE["viewport"])
    parts = objection.locator("p, .dotted, button").all()
    assert len({part.bounding_box()["x"] for part in parts}) == 1
    olga.set_viewport_size(wide)
    objection.get_by_role("button", name="Fill in Modify").click()
    expect(olga.get_by_label("amount", exact=True)).to_have_value("440.00")
    assert stack.api("olga").get(f"interrupts/{request['id']}").json()["status"] == "open"
    olga.keyboard.press("Control+Enter")
    assert "Refunded 440.00" in reply(stack, request)

    sam = open_as("sam", "/insights/quality?agent=checked-clerk")
    sam.get_by_role("row", name="decisions on checked-clerk").get_by_role(
        "link", name="1", exact=True
    ).click()
    expect(sam.get_by_role("row", name="It also refunds the case.")).to_contain_text("Wrong")
    assert_accessible(sam)
