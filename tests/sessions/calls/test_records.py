from agentconsole.providers import call
from sessions.log import events
from sessions.models import CallRecord
from tests.sessions.runner.shop import shop  # noqa: F401

REFUND = call("refund", order_id="7", amount=50)


def test_a_write_has_one_row_that_follows_it_and_a_read_has_none(console, shop):  # noqa: F811
    shop.failure = TimeoutError()
    console.start(shop.agent([call("find_order", order_id="7"), REFUND], "Done."))
    approval = console.decide(console.request(), "modify", args={"order_id": "7", "amount": 40})
    row = CallRecord.objects.get()
    assert (row.args["amount"], row.interrupt_id, row.outcome) == ("40", approval.id, "unknown")

    console.decide(console.request())
    assert CallRecord.objects.get().outcome == "ok"


def test_the_note_about_a_modification_is_found_in_an_event_of_0_1_0():
    note = "A reviewer changed the arguments, and the call ran with: amount = 4.\nResult:\n"
    stored = {"call_id": "c1", "tool": "refund", "result": f"{note}Paid\nResult:\n4"}
    assert events.parse("call.finished", 1, stored).tool_result == "Paid\nResult:\n4"
    assert events.parse("call.finished", 2, stored).tool_result == stored["result"]
