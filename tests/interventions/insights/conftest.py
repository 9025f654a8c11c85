from datetime import timedelta

import pytest

from agentconsole.core import clock
from interventions.models import Interrupt
from tests.agents import rebates as shop


@pytest.fixture(autouse=True)
def paid(console):
    console.add(shop.rebates)
    shop.paid.clear()
    return shop.paid


@pytest.fixture
def decided(console):
    """`decided("80", "modify", to="60")` runs a session whose one request is decided so."""

    def decided(amount, action="approve", *, to=None, after=0, comment="", **options):
        request = console.request(console.start("rebates", amount, **options))
        clock.offset += timedelta(seconds=after)
        args = to and request.args | {"amount": to}
        return console.decide(request, action, args=args, comment=comment)

    return decided


@pytest.fixture
def history(decided):
    """Replaces all requests with copies of a real one, given as (arguments, was approved)."""
    model = decided("1")

    def history(decisions):
        columns = {f.attname: getattr(model, f.attname) for f in Interrupt._meta.fields[1:]}
        Interrupt.objects.all().delete()
        Interrupt.objects.bulk_create(
            Interrupt(
                **columns
                | dict.fromkeys(["args", "proposed_args"], model.args | args)
                | {"status": "approved" if approved else "rejected", "call_id": str(number)}
                | {"opened_at": model.opened_at - timedelta(minutes=len(decisions) - number)}
            )
            for number, (args, approved) in enumerate(decisions)
        )

    return history
