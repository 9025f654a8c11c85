"""The shop and the four scenarios, worked in the real demo from its printed links."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness.browser import assert_accessible, settled

pytestmark = pytest.mark.slow


def open_request(page, headline):
    """Give the address of its session."""
    page.goto("/inbox")
    row = settled(page).locator("#rows").get_by_role("link", name=headline)
    page.goto(row.get_attribute("href"))
    expect(page.locator("#panel").get_by_role("heading", name=headline)).to_be_visible()
    return page.get_by_role("link", name="Open session").get_attribute("href")


def decide(page, button):
    with page.expect_response(re.compile("/decision$")) as answer:
        page.get_by_role("button", name=button).last.click()
    assert answer.value.ok
    settled(page)


def timeline(page, session):
    page.goto(session)
    return page.locator("#steps")


def start(page, agent, message):
    page.goto(f"/sessions/new?agent={agent}")
    page.get_by_label("First message").fill(message)
    page.get_by_role("button", name="Start").click()
    return page.locator("#steps")


def test_an_approved_refund_really_changes_the_shops_order(visit):
    page = visit("operator")
    session = open_request(page, "Refund $480.00 on order 10482")
    record = page.get_by_role("link", name="Maya Lindqvist", exact=True).first.get_attribute("href")

    decide(page, re.compile("^Approve( A)?$"))

    expect(timeline(page, session)).to_contain_text("That's done. $480.00 is on its way back")
    page.goto(record)
    expect(page.get_by_role("row", name="refunded").first).to_contain_text("480.00")
    assert_accessible(page)


def test_a_bank_report_waits_for_a_risk_officer_who_releases_it(visit):
    page = visit("risk-officer")
    expect(page.locator("#rows")).to_contain_text("Investment report")
    expect(page.locator("#rows")).not_to_contain_text("Refund")  # the other team's
    session = open_request(page, "Investment report")
    expect(page.get_by_role("row", name="Portugal Unknown phone")).to_be_visible()

    decide(page, re.compile("^Approve( A)?$"))

    expect(timeline(page, session)).to_contain_text("send_report approved by risk-officer")
    expect(page.locator("#steps .prose").last).to_contain_text("is in your documents")


def test_an_application_comes_back_with_more_documents_and_gets_another_limit(visit):
    page = visit("operator")
    session = open_request(page, "the income document cannot be read")
    page.get_by_label("decision", exact=True).select_option(label="more_documents")
    decide(page, "Send answer")

    page.goto(session)
    page.get_by_role("button", name="Send it by hand").click()
    page.get_by_label("Value").fill("Net pay: $4,000")
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="Open the request").click()
    page.wait_for_url("/inbox/*")
    expect(page.get_by_role("heading", name="between 650 and 700")).to_be_visible()
    page.get_by_label("limit", exact=True).fill("5000")
    decide(page, "Send answer")

    expect(timeline(page, session)).to_contain_text("approved, with a limit of $5,000")


def test_an_inspector_sees_the_marked_region_and_names_the_defect(visit):
    page = visit("operator")
    session = open_request(page, "Is the mark on screen SCR-7041 a defect?")
    expect(page.get_by_alt_text("SCR-7041.png")).to_have_js_property("naturalWidth", 480)
    expect(page.locator(".attachment rect")).to_be_visible()

    page.get_by_role("radio", name="scratch").check()
    decide(page, "Send answer")

    expect(timeline(page, session)).to_contain_text("sorted out: scratch. The belt is running.")
    assert_accessible(page)


def test_triage_resumes_by_rule_waits_for_a_doctor_or_hands_over(visit):
    page = visit("supervisor")
    routine = start(page, "clinic-triage", "Is my dose still 20 mg?")
    expect(routine).to_contain_text("answered by the rule routine-doses")

    open_request(page, "small lump")
    expect(page.get_by_role("button", name=re.compile("^Approve( A)?$"))).to_be_disabled()
    doctor = visit("doctor")
    session = open_request(doctor, "small lump")
    decide(doctor, re.compile("^Approve( A)?$"))
    expect(timeline(doctor, session)).to_contain_text("give_advice approved by doctor")

    emergency = start(page, "clinic-triage", "I have chest pain")
    emergency.get_by_role("link", name="Open the request").click()
    page.wait_for_url("/inbox/*")
    session = page.get_by_role("link", name="Open session").get_attribute("href")
    page.get_by_role("button", name=re.compile("^Take")).last.click()
    page.wait_for_url(session)
    expect(page.locator("#steps")).to_contain_text("supervisor took over the conversation")
