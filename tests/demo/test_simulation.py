from datetime import timedelta

import pytest

from agentconsole.core import clock
from agentconsole.demo import staff
from agentconsole.demo.agents import AGENTS
from agentconsole.demo.simulation import past
from agentconsole.demo.simulation.traffic import Traffic
from interventions.models import Decision, Interrupt
from interventions.quality.models import SpotCheck
from sessions.models import Session

pytestmark = pytest.mark.slow

URL = "http://127.0.0.1:8000"


def test_the_past_is_really_run_by_simulated_reviewers_and_leaves_varied_requests(examples):
    clock.offset = -past.SPAN
    past.play(URL, 20)

    finished = [each for each in Session.objects.all() if "reviewers" in each.metadata]
    assert [each.status for each in finished] == ["idle"] * 20
    assert min(each.created_at for each in finished) < clock.now() - timedelta(days=3)
    assert Decision.objects.count() > 8
    assert {each.by.name for each in Decision.objects.all()} <= set(staff.SIMULATED)
    waiting = examples.requests()
    assert {each.agent for each in waiting} == {agent.name for agent in AGENTS}
    assert {each.kind for each in waiting} == {"approval", "question", "unknown_outcome"}
    assert sum(each.storm_id is not None for each in waiting) == 14
    assert [each.approvers for each in waiting if each.approvers] == [["simulated-reviewer-1"]]
    assert clock.offset == timedelta()
    assert SpotCheck.objects.open().filter(call__session__customer_name="Dara Quill").exists()

    first = Interrupt.objects.open().by_urgency().first()
    assert first.summary == "Refund $480.00 on order 10482"
    assert first.context.by_argument(first.args).keys() == {"order_id", "skus", "payment_id"}
    assert [each.code for each in first.context.checks] == [
        "second_opinion",
        "refund-to-another-card",
    ]
    assert first.context.second_opinion.change == {"skus": ["AX2-128"], "amount": "440.00"}
    assert [each.customer_name for each in waiting if each.code == "second_opinion"] == [
        "Femi Sato"
    ]


def test_traffic_brings_a_storm_and_its_reviewers_leave_a_visitors_request_alone(examples):
    visitors = examples.start("shop-support", "A coupon, please")
    traffic = Traffic(URL)
    traffic.beat(8)
    examples.settle()
    assert Interrupt.objects.open().exclude(storm=None).count() >= 14

    examples.advance(60)
    traffic.beat(9)
    examples.settle()

    assert [each.by.name.startswith("simulated-") for each in Decision.objects.all()] == [True] * 2
    assert examples.request(visitors).is_open
