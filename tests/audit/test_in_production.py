"""The audit page in a browser, and the chain on PostgreSQL."""

import csv
import io
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.harness.browser import PHONE, assert_accessible

pytestmark = pytest.mark.slow

POLICY = """
    [[rule]]
    name = "large-credits"
    agent = "bookkeeper"
    tool = "credit_invoice"
    when = "args.amount > 100"
    then = "ask"
    code = "credit_over_limit"
    reason = "Credits over $100 need someone from billing."
    skill = "billing"
"""


@pytest.fixture(scope="module")
def case(stack):
    """A credit that a billing operator cut down, before losing both the role and the skill."""
    customer, approver = f"c-{uuid4().hex[:8]}", f"clerk-{uuid4().hex[:4]}"
    stack.add_person(approver, "operator", skills=["billing"])
    stack.load_policy(POLICY)
    session = stack.start_session("bookkeeper", "Credit me", customer={"id": customer})
    args = {"invoice": "A-17", "amount": "440.00"}
    request = stack.wait_for_request(session)
    stack.decide(request, "modify", by=approver, args=args, comment="客户保留了手机壳")
    stack.wait_for_event(session, "turn.finished")
    stack.api("ada").patch(f"people/{approver}", json={"role": "auditor", "skills": []})
    return customer, approver


def test_who_allowed_this_refund_what_did_they_see_and_change_and_under_which_rule(case, open_as):
    customer, approver = case
    page = open_as("audrey", "/audit")
    page.get_by_role("button", name="More filters").click()
    period, since = page.get_by_label("Time range"), page.get_by_label("From", exact=True)
    since.fill("2020-03-01")
    period.select_option(label="Today")
    expect(since).to_have_value("")
    since.fill("2020-03-01")
    expect(period.locator(":checked")).to_have_text("Chosen dates")
    page.get_by_label("Customer id").fill(customer)
    page.get_by_label("Action").select_option(label="Modified")
    expect(page.get_by_text("1 entry", exact=True)).to_be_visible()

    row = page.get_by_role("row").filter(has_text="1 argument changed")
    expect(row).to_contain_text(approver)
    row.get_by_role("button").click()
    detail = page.locator(".log__detail")
    expect(detail.locator("del")).to_have_text("480.00")
    expect(detail.locator("ins")).to_have_text("440.00")
    for shown in ("invoice_total", "someone from billing", "客户保留了手机壳", "Succeeded"):
        expect(detail).to_contain_text(shown)
    for term, value in (
        ("Rule", "large-credits"),
        ("Role then", "Operator"),
        ("Model", "scripted"),
    ):
        expect(detail.locator(f"dt:text-is('{term}') + dd")).to_have_text(value)
    expect(detail.locator("dt:text-is('Skills then') + dd")).to_have_text("billing")

    page.set_viewport_size(PHONE["viewport"])
    page.get_by_role("button", name="Verify").click()
    expect(page.get_by_text("Chain verified")).to_be_visible()
    assert_accessible(page)

    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="as CSV").click()
    (exported,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (exported["actor"], exported["comment"]) == (approver, "客户保留了手机壳")

    detail.get_by_role("link", name="as it was then").click()
    expect(page.locator("main")).to_contain_text("Credit $480.00 on invoice A-17")
    expect(page.locator("main")).not_to_contain_text("Credited")


def test_postgresql_keeps_one_chain_under_many_writers_and_refuses_to_change_it(stack):
    fault, refusals = stack.python("""
        from concurrent.futures import ThreadPoolExecutor
        from django.db import DatabaseError, connection
        from agentconsole.audit import chain, verification

        def write(_):
            chain.record("thing.done", by=None)
            connection.close()

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(write, range(80)))
        refusals = []
        for change in ("UPDATE {} SET actor = ''", "DELETE FROM {}", "TRUNCATE {}"):
            try:
                connection.cursor().execute(change.format("console_audit_entry"))
            except DatabaseError as error:
                refusals.append("append-only" in str(error))
        result = verification.verify().fault, refusals
    """)
    assert (fault, refusals) == ("", [True] * 3)
