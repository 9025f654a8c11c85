"""A conversation that names its customer only after its first calls, as when they sign in."""

import pytest

from agentconsole import Agent
from agentconsole.audit.models import Details
from agentconsole.core.problems import Conflict
from agentconsole.providers import ScriptedModel, call
from interventions.inbox.queries import searching
from interventions.models import Interrupt
from interventions.retention import legal_holds
from interventions.retention.erasure import erase_customer
from sessions.models import CallRecord, Session

BUDGET = {"sum": "args.amount", "max": 100, "per": "30d"}


@pytest.fixture(params=["gateway", "outside"])
def refund(request, queue, serve, api_as):
    """Sends a refund of $90 in a conversation, through a gateway or as an outside call."""
    billing, service = serve(*queue.tools), api_as("service")

    def through_the_gateway(args, conversation, customer):
        headers = {"X-Conversation-Id": conversation, "X-Customer-Id": customer}
        billing.call("refund", args, headers=headers)

    def from_outside(args, conversation, customer):
        body = {"agent": "billing-bot", "conversation": conversation, "key": args["order_id"]}
        body |= {"tool": "refund", "args": args, "customer": {"id": customer} if customer else None}
        assert service.post("interrupts", body).status_code == 201

    send = through_the_gateway if request.param == "gateway" else from_outside
    return lambda order, *who: send({"order_id": order, "amount": 90}, *who)


@pytest.mark.parametrize("cap", [{"budget": BUDGET}, {"limit": "1 per 30d"}])
def test_its_earlier_calls_count_for_the_customer(console, queue, refund, cap):
    queue.rules({"then": "allow", "agent": "billing*", "outside": True} | cap)
    refund("first", "chat", "")
    refund("second", "chat", "ann")
    refund("third", "another chat", "ann")
    assert [each.args["order_id"] for each in console.requests()] == ["second", "third"]


def test_its_open_requests_and_its_legal_hold_become_the_customers(console, refund):
    refund("first", "chat", "")
    admin = console.person("admin")
    legal_holds.place_hold(reason="Case 7", session=Session.objects.get().id, by=admin)
    refund("second", "chat", "ann")

    assert [each.customer_id for each in console.requests()] == ["ann", "ann"]
    with pytest.raises(Conflict, match="Case 7"):
        erase_customer("ann", by=admin)


def test_its_earlier_requests_are_found_by_the_customer(console, refund):
    refund("first", "chat", "")
    refund("second", "chat", "Zanzibar")

    found = searching.by_own_text(Interrupt.objects.all(), "zanzibar")
    assert {each.args["order_id"] for each in found} == {"first", "second"}


@pytest.mark.parametrize("refund", ["outside"], indirect=True)
def test_its_earlier_verdicts_are_found_by_the_customer(console, queue, refund):
    queue.rules({"then": "allow", "agent": "billing*", "outside": True})
    refund("first", "chat", "")
    refund("second", "chat", "Zanzibar")

    found = searching.by_own_text(CallRecord.objects.all(), "zanzibar")
    assert {each.args["order_id"] for each in found} == {"first", "second"}


def test_an_erasure_takes_the_entries_of_its_earlier_sub_agents(console, queue, serve):
    script = ScriptedModel([call("refund", order_id="zanzibar", amount=5), "Paid."])
    billing = serve(Agent(name="clerk", model=script, tools=queue.tools), *queue.tools)
    chat = {"X-Conversation-Id": "chat"}
    billing.call("clerk", {"task": "Pay"}, headers=chat)
    console.decide(console.request())
    billing.call("find_order", {"order_id": "7"}, headers=chat | {"X-Customer-Id": "ann"})
    console.settle()

    assert erase_customer("ann", by=None).sessions == 2
    assert not Details.objects.filter(data__contains="zanzibar").exists()
