"""Rules that read `now`."""

from datetime import UTC, datetime

import pytest

from agentconsole import Agent, Context, tool
from agentconsole.core import clock
from agentconsole.providers import ScriptedModel, call
from interventions.policy.cases import Case
from interventions.policy.evaluation import ConditionFailed

EVENING = "now.getHours('Europe/Berlin') >= 18"
NIGHT_SHIFT = {"name": "night", "when": EVENING, "approvals": 2}
BY_DAY = {"name": "day", "when": f"!({EVENING})", "then": "allow"}


@pytest.fixture
def afternoon(queue):
    """It is 17:30 in Berlin, in summer."""
    clock.offset += datetime(2040, 7, 2, 15, 30, tzinfo=UTC) - clock.now()


@pytest.mark.usefixtures("afternoon")
class TestAsTheHourChanges:
    def test_a_rule_allows_by_day_and_asks_at_night(self, console, queue):
        queue.rules(BY_DAY)
        queue.refund("1")
        queue.wait(3600)
        queue.refund("2")
        assert (queue.paid, len(console.requests())) == ([1], 1)

    def test_an_approval_is_not_asked_for_again(self, console, queue):
        queue.rules(NIGHT_SHIFT)
        request = queue.request()
        queue.wait(3600)
        console.decide(request)
        assert (queue.paid, console.requests()) == ([50], [])

    def test_a_stricter_policy_still_asks_again(self, console, queue):
        queue.rules(NIGHT_SHIFT)
        request = queue.request()
        queue.wait(3600)
        queue.rules(NIGHT_SHIFT, {"comment_required": True})
        console.decide(request)
        assert (queue.paid, console.request().terms.approvals) == ([], 2)

    def test_a_modification_is_judged_at_its_own_time(self, console, queue):
        queue.rules(NIGHT_SHIFT)
        request = queue.request()
        queue.wait(3600)
        assert console.decide(request, "modify", args=request.args | {"amount": "900"}).is_open

    def test_a_rule_that_denies_at_night_stops_an_approved_call(self, console, queue):
        queue.rules({"when": EVENING, "then": "deny"})
        request = queue.request()
        queue.wait(3600)
        console.decide(request)
        assert (queue.paid, console.requests()) == ([], [])

    def test_running_again_takes_no_more_than_the_first_time(self, console, queue):
        queue.rules(BY_DAY, NIGHT_SHIFT)
        queue.failures.append(TimeoutError())
        unknown = queue.request()
        queue.wait(3600)
        console.decide(unknown)
        assert (queue.paid, console.requests()) == ([50, 50], [])

    def test_a_call_that_paused_goes_on(self, console, queue):
        @tool
        def move(ctx: Context) -> str:
            return ctx.ask("Where to?", answer=str)

        agent = console.add(Agent(name="m", model=ScriptedModel([call("move"), "."]), tools=[move]))
        queue.rules(BY_DAY | {"tool": "move"})
        session = console.start(agent)
        queue.wait(3600)
        console.decide(console.request(), "answer", value="Rome")
        assert [each.result for each in console.results(session)] == ["Rome"]

    def test_a_trial_on_history_uses_the_time_of_each_call(self, queue, api_as):
        for _ in range(3):
            queue.refund()
            queue.wait(1200)
        tried = api_as("admin").post("insights/trial", {"rules": [BY_DAY | {"tool": "refund"}]})
        assert tried.json()["requests_in_draft"] == 1

    def test_a_call_can_be_tried_at_any_time(self, queue, api_as):
        queue.rules(BY_DAY)
        sent = {"agent": "support", "tool": "refund", "args": {"order_id": "7", "amount": 1}}
        admin, times = api_as("admin"), [None, "2040-01-02T16:59:00", "2040-01-02T18:00:00+01:00"]
        verdicts = [admin.post("policy/try", sent | {"now": at}).json()["then"] for at in times]
        assert verdicts == ["allow", "allow", "ask"]


@pytest.mark.parametrize(
    ("booked", "is_recent"),
    [
        ("2030-01-30T07:01:00", True),
        ("2030-01-30 06:59", False),
        ("2030-01-30T07:01:00Z", False),
        ("2030-01-31", True),
    ],
)
def test_a_time_without_a_zone_is_read_in_the_zone_that_the_rule_names(booked, is_recent):
    case = Case(agent="a", facts={"at": booked}, at=datetime(2030, 1, 31, 12, tzinfo=UTC))
    assert (
        case.holds("now - timestamp(facts.at, 'America/New_York') < duration('24h')") is is_recent
    )


def test_no_zone_is_guessed():
    with pytest.raises(ConditionFailed, match="needs a zone"):
        Case(agent="a", facts={"at": "2030-01-30T07:01:00"}).holds("timestamp(facts.at) < now")
