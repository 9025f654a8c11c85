import csv
import io
import json
import re
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from agentconsole.audit.chain import record
from agentconsole.audit.models import Entry
from agentconsole.core import clock

SESSION = uuid4()


@pytest.fixture
def log(visitors):
    clock.offset = datetime(2025, 3, 31, 23, 30, tzinfo=UTC) - datetime.now(UTC)
    about = {"agent": "billing", "tool": "refund", "customer_id": "c-1", "session_id": SESSION}
    said = {"comment": 'He said "100%" 退款 (Müller) Возврат'}
    record("interrupt.approved", by="olga", subject="Refund order 7", details=said, **about)
    clock.offset *= 0
    record("interrupt.rejected", by="omar", subject="Delete an account", agent="help")


def subjects(page):
    return re.findall(r'<a href="/audit/\d+">(?:<bdi>)?([^<]+)', page.text)


@pytest.mark.parametrize(
    "wanted",
    [
        {"actor": "olga"},
        {"action": "interrupt.approved"},
        {"agent": "billing"},
        {"tool": "refund"},
        {"customer": " c-1 "},
        {"session": SESSION},
        {"q": "ORDER refund"},
        {"q": '"100%"'},
        {"q": "退款"},
        {"q": "(MÜLLER) возврат"},
        {"q": "#1"},
    ],
)
def test_the_page_and_the_api_filter_alike(log, visitors, wanted):
    listed = visitors.program("auditor").call("GET", "audit", **wanted).json()["items"]
    assert [entry["subject"] for entry in listed] == ["Refund order 7"]
    assert subjects(visitors.browser("auditor").get("/audit", wanted)) == ["Refund order 7"]


def test_an_entry_is_found_by_the_start_of_its_hash(log, visitors):
    found = visitors.browser("auditor").get("/audit", {"q": Entry.objects.get(seq=2).hash[:12]})
    assert subjects(found) == ["Delete an account"]


def test_a_day_is_the_viewers_own(log, visitors):
    browser, march = visitors.browser("auditor"), {"since": "2025-03-01", "through": "2025-03-31"}
    assert subjects(browser.get("/audit", march)) == ["Refund order 7"]
    assert "Refund order 7" not in subjects(browser.get("/audit", {"days": "30"}))
    both = browser.get("/audit", march | {"days": "1"}).text
    assert re.findall(r" selected>(.+?)<", both) == ["Chosen dates"]
    browser.cookies["timezone"] = "Asia%2FTokyo"
    assert "No entry matches" in browser.get("/audit", march).text


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ({"session": "7f3a"}, "whole id"),
        ({"since": "March"}, "valid date"),
        ({"since": "2025-03-02", "through": "2025-03-01"}, "before the first day"),
        ({"q": "a\0b"}, "Null characters"),
    ],
)
def test_a_filter_that_cannot_be_read_is_named_and_exports_nothing(log, visitors, wanted, said):
    browser = visitors.browser("auditor")
    assert said in browser.get("/audit", wanted).text
    assert browser.get("/audit/export.csv", wanted).status_code == 422


def test_pages_go_both_ways_with_a_fixed_number_of_queries(visitors, django_assert_max_num_queries):
    browser = visitors.browser("auditor")
    for number in range(120):
        record("thing.done", by=f"person{number}", subject=f"Thing {number}")
    with django_assert_max_num_queries(20):
        first = browser.get("/audit", {"action": "thing.done"})

    def follow(page, label):
        link = re.search(rf'href="(\?[^"]+)">{label}', page.text)
        return link and browser.get("/audit" + link[1].replace("&amp;", "&"))

    second = follow(first, "Older")
    third = follow(second, "Older")
    shown = subjects(first) + subjects(second) + subjects(third)
    assert shown == [f"Thing {number}" for number in reversed(range(120))]
    assert subjects(follow(third, "Newer")) == subjects(second)
    assert not follow(third, "Older")
    assert not follow(follow(second, "Newer"), "Newer")


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1", "-2", "@x", "\t=1", "  =1", "\uff1d1", "\r=1"])
def test_a_formula_stays_text_in_a_spreadsheet(visitors, text):
    record("thing.done", by=None, subject=text, customer_id=text, details={"comment": text})
    content = visitors.browser("auditor").get("/audit/export.csv").getvalue()
    row = next(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert row["subject"] == row["comment"] == row["customer"] == f"'{text}"


def test_a_csv_export_is_marked_as_utf_8_filtered_and_recorded(log, visitors):
    answer = visitors.browser("auditor").get("/audit/export.csv", {"tool": "refund"})
    assert answer.streaming
    content = answer.getvalue()
    assert content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert row["comment"] == 'He said "100%" 退款 (Müller) Возврат'
    last = Entry.objects.latest("seq")
    assert (last.action, last.actor) == ("audit.exported", "auditor")


def test_json_lines_keep_every_entry_exactly_and_on_one_line(visitors, tmp_path):
    odd = {"text": "=1\u2028\0\ud800", "big": 10**30}
    for _ in range(510):
        record("thing.done", by=None, details=odd)
    visitors.command("audit", "export", "-o", tmp_path / "log.jsonl")
    entries = list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines()))
    assert [entry["seq"] for entry in entries] == list(range(1, 512))
    assert entries[0]["details"] == odd
    assert entries[-1]["previous"] == entries[-2]["hash"]


def test_the_api_verifies_against_a_saved_head(log, visitors):
    auditor = visitors.program("auditor")
    head = auditor.call("GET", "audit/head").json()["head"]
    assert auditor.call("GET", "audit/verification", head=head).json()["whole"]
    beyond = auditor.call("GET", "audit/verification", head=f"99:{'0' * 64}").json()
    assert (beyond["whole"], beyond["broken_at"]) == (False, 5)
    assert auditor.call("GET", "audit/verification", head="x").status_code == 422
    assert "Chain broken" in visitors.browser("auditor").get("/audit").text
