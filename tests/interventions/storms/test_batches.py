from functools import partial

import pytest

from agentconsole.core.problems import Forbidden, Invalid
from interventions.inbox.queries import storm_table
from interventions.models import Storm
from interventions.requests import batches
from interventions.storms import outliers

STORMY = {"storm": "1 per 1h"}


@pytest.fixture
def review(console):
    return lambda: storm_table.review(Storm.objects.get().id, by=console.person())


def shown(review):
    return [(row.interrupt.id, row.interrupt.revision) for row in review.rows]


def test_a_batch_decides_exactly_the_ticked_rows_each_with_its_own_entry(console, queue, review):
    queue.rules(STORMY)
    for amount in (1, 2, 3, 4):
        queue.refund(amount)
    ticked = shown(review())[:3]
    queue.refund(5)

    results = batches.decide_many(ticked, "approve", by=console.person(), comment="All fine")
    console.settle()

    assert [each.problem for each in results] == [None] * 3
    assert sorted(queue.paid) == [1, 2, 3]
    assert [each["in_batch"] for each in queue.audit("interrupt.approved")] == [True] * 3


def test_a_row_that_changed_since_it_was_shown_is_left_and_named(console, queue, review):
    queue.rules(STORMY, {"when": "args.amount > 100", "approvals": 2})
    first, second, _ = (queue.request(amount) for amount in (1, 2, 3))
    rows = shown(review())
    console.decide(first, "modify", args={"amount": "5000"}, by="operator2")
    console.decide(second, "reject", by="operator2")

    results = batches.decide_many(rows, "approve", by=console.person())
    console.settle()

    assert "revision 2 by operator2" in results[0].problem.detail
    assert "operator2 has already rejected" in results[1].problem.detail
    assert queue.paid == [3]


def test_a_rule_can_forbid_approving_in_a_batch(console, queue, review):
    queue.rules(STORMY | {"no_batch": True})
    queue.refund()
    queue.refund()
    assert all("forbids approving it in a batch" in row.objection for row in review().rows)
    decide = partial(batches.decide_many, shown(review()), by=console.person())
    assert [each.problem.status for each in decide("approve")] == [403, 403]
    assert [each.problem for each in decide("reject")] == [None, None]


def test_a_bad_batch_is_refused_whole(console, queue):
    rows = [(queue.request().id, 1)]
    with pytest.raises(Invalid, match="one at a time"):
        batches.decide_many(rows, "modify", by=console.person())
    with pytest.raises(Invalid, match="from 1 to 500"):
        batches.decide_many([], "approve", by=console.person())
    with pytest.raises(Forbidden):
        batches.decide_many(rows, "approve", by=console.person("auditor"))


def test_outliers_are_marked_and_ordinary_spread_is_not(queue, review):
    queue.rules(STORMY)
    for number, amount in enumerate([9, 10, 11, 12, 10, 900, 8, 10]):
        order = 0 if number == 7 else number
        note = "Send to a new account" if number == 2 else ""
        queue.refund(amount, order_id=str(order), note=note, customer=f"c{min(number, 6)}")

    marks = {number: row.outliers for number, row in enumerate(review().rows) if row.outliers}

    assert review().columns == ["order_id", "amount", "note"]
    assert marks == {
        0: {"order_id": "Appears 2 times"},
        2: {"note": "Differs from 7 of the 8"},
        5: {"amount": "Far above the usual 10"},
        6: {outliers.CUSTOMER: "Appears 2 times"},
        7: {"order_id": "Appears 2 times", outliers.CUSTOMER: "Appears 2 times"},
    }
