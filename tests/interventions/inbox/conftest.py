import pytest

from tests.agents.desk import clerk
from tests.harness.desk import orders

POLICY = """
[[rule]]
name = "refunds"
tool = "issue_refund"
then = "ask"
storm = "1000 per 1s"

[[rule]]
name = "large-refunds"
tool = "issue_refund"
when = "args.amount > 1000"
then = "ask"
reason = "Large refunds need two people."
approvals = 2
approver = "args.amount <= person.refund_limit"
storm = "1000 per 1s"

[[rule]]
name = "urgent-refunds"
tool = "issue_refund"
when = "args.order_id == 911"
then = "ask"
deadline = "10m"
on_timeout = "expire"
storm = "1000 per 1s"
"""


@pytest.fixture
def desk(stack):
    """The shared stack, with the clerk's rules."""
    stack.load_policy(POLICY)
    return stack


@pytest.fixture
def propose(console):
    """Have the clerk make a call in this process, and give its request."""

    def propose(call, **options):
        return console.request(console.start(clerk, orders(call), **options))

    return propose


@pytest.fixture
def as_person(console, client):
    def as_person(name="operator", **profile):
        client.force_login(console.person(name, **profile).user)
        return client

    return as_person
