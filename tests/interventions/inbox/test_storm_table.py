import re

import pytest
from django.utils.html import strip_tags

from interventions.models import Storm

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
