import re

import pytest
from django.utils.html import strip_tags

from interventions.models import Storm
from interventions.requests import batches

CONFIRMATION = "Have you read each ticked row?"


@pytest.fixture
def table_of(queue, as_person):
    def table_of(*refunds):
        for number, (amount, note) in enumerate(refunds):
            queue.refund(amount, note=note, customer=f"c{number}")
        return as_person().get(f"/inbox/storms/{Storm.objects.get().id}").text

    return table_of


def test_no_row_starts_ticked_and_one_that_stands_out_is_ticked_only_by_hand(table_of):
    page = table_of((10, ""), (12, ""), (15, ""), (900, ""))

    boxes = re.findall(r'<input[^>]* name="row"[^>]*>', page)
    assert ["by-hand" in box for box in boxes] == [True, False, False, False]
    assert not any("checked" in box for box in boxes)
    assert CONFIRMATION not in page


@pytest.mark.parametrize(
    ("refunds", "argument"),
    [
        ([(10, "Late"), (10, "Broken"), (10, "To a new account"), (10, "Lost")], "note"),
        ([(10, ""), (400, ""), (900, ""), (2000, "")], "amount"),
        ([(10, "Lost"), (10, ""), (10, ""), (900, "")], "amount, note"),
    ],
)
def test_calls_that_only_came_at_once_are_said_to_differ(table_of, refunds, argument):
    page = table_of(*refunds)

    assert f"Arguments that vary: {argument}\n" in strip_tags(page)
    assert CONFIRMATION in page


def test_an_outlier_keeps_its_mark_until_the_storm_is_cleared(table_of, console, as_person):
    table_of((10, ""), (12, ""), (15, ""), (900, ""))
    *usual, outlier = console.requests()
    url = f"/inbox/storms/{outlier.storm_id}"

    batches.decide_many([(each.id, 1) for each in usual], "approve", by=console.person())
    page = as_person().get(url).text
    assert "Far above the usual" in page
    assert re.findall(r'data-tick="([^"]*)"', page) == ["by-hand"]

    console.decide(outlier, "reject")
    assert "Storm cleared: refund" in as_person().get(url).text


def test_a_row_shows_what_there_is_to_check_and_stands_out_if_that_is_rare(
    table_of, queue, console
):
    queue.rules(
        {"then": "warn", "when": "args.amount > 0", "reason": "Refunds are slow today."},
        {"then": "warn", "when": "args.amount == 12", "reason": "Twelve is the fraud pattern."},
    )
    page = table_of((10, ""), (11, ""), (12, ""), (13, ""))

    assert (page.count("slow today"), page.count("fraud pattern")) == (4, 1)
    assert re.findall(r'data-tick="([^"]*)"', page) == ["by-hand", "", "", ""]
    batches.decide_many([(console.requests()[0].id, 1)], "approve", by=console.person())
    assert queue.audit("interrupt.approved")[0]["checks"][0]["text"] == "Refunds are slow today."
