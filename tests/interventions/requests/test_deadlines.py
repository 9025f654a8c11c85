from datetime import timedelta

import pytest

from agentconsole.core import clock
from agentconsole.core.problems import Conflict
from interventions.controls import pauses
from interventions.events import InterruptEscalated
from interventions.requests import deadlines
from sessions.log.events import InterruptResolved


def test_an_expiry_is_recorded_and_told_as_expired_and_not_as_a_rejection(console, queue):
    queue.rules({"deadline": "15m", "on_timeout": "expire"})
    request = queue.request()
    queue.wait(14 * 60)
    assert queue.fresh(request).is_open

    queue.wait(60)
    [resolved] = console.events(request.session, InterruptResolved)
    assert (resolved.outcome, resolved.by, queue.paid) == ("expired", None, [])
    assert console.results(request.session)[0].outcome == "expired"
    assert "expired" in queue.told()
    assert [each["actor"] for each in queue.audit("interrupt.expired")] == ["system"]


def test_a_deadline_fires_once_after_downtime_however_many_sweepers_see_it(console, queue):
    queue.rules({"deadline": "1m"})
    request = queue.request()
    clock.offset += timedelta(days=30)
    queue.at_once(*[deadlines.sweep] * 5)
    queue.wait(3600)
    assert len(console.events(request.session, InterruptEscalated)) == 1
    assert len(queue.audit("interrupt.escalated")) == 1


def test_an_escalated_request_becomes_critical_goes_to_a_supervisor_and_waits(console, queue):
    queue.rules({"deadline": "1m", "priority": "low"})
    queue.on_duty("operator")
    request = queue.request()
    queue.on_duty("supervisor")
    console.person("supervisor2")
    queue.wait(60)

    assert (queue.fresh(request).priority, queue.assignee(request)) == ("critical", "supervisor")
    for name in ("supervisor", "supervisor2"):
        assert [each.title for each in queue.notices(name)] == ["Escalated at its deadline"]
    assert queue.notices("operator") == []
    assert console.decide(request, by="supervisor").status == "approved"


def test_a_rule_can_escalate_to_a_skill(queue):
    queue.rules({"deadline": "1m", "on_timeout": "escalate", "escalate_to": "fraud"})
    request = queue.request()
    queue.on_duty("supervisor")
    queue.on_duty("operator", skills=["fraud"])
    queue.wait(60)
    assert (queue.assignee(request), queue.notices("supervisor")) == ("operator", [])


def test_an_escalation_to_a_skill_that_nobody_has_reaches_the_supervisors(console, queue):
    queue.rules({"deadline": "1m", "on_timeout": "escalate", "escalate_to": "fraud"})
    console.person("supervisor")
    queue.request()
    queue.wait(60)
    assert len(queue.notices("supervisor")) == 1


def test_a_deadline_allows_only_where_the_rule_says_so(console, queue):
    queue.rules({"name": "lenient", "deadline": "1m", "on_timeout": "allow"})
    request = queue.request()
    queue.wait(60)
    assert queue.paid == [50]
    assert console.events(request.session, InterruptResolved)[0].rule == "lenient"
    assert [each["actor"] for each in queue.audit("interrupt.approved")] == ["system"]


def test_a_deadline_allows_nothing_while_allow_rules_are_suspended(console, queue):
    queue.rules({"deadline": "1m", "on_timeout": "allow"})
    request = queue.request()
    pauses.pause("allow_rules", by=console.person("supervisor"))
    queue.wait(60)
    assert (queue.paid, queue.fresh(request).priority) == ([], "critical")


def test_a_deadline_allows_nothing_once_its_rule_no_longer_says_so(console, queue):
    queue.rules({"deadline": "1m", "on_timeout": "allow"})
    queue.request()
    queue.rules({"deadline": "1h"})
    queue.wait(60)
    assert (queue.paid, len(console.requests())) == ([], 1)


def test_an_approval_cannot_slip_in_between_an_expiry_and_its_sweep(console, queue):
    queue.rules({"deadline": "1m", "on_timeout": "expire"})
    request = queue.request()
    clock.offset += timedelta(seconds=61)
    with pytest.raises(Conflict, match="expired"):
        console.decide(request)
    assert queue.fresh(request).status == "expired"


def test_a_modification_takes_the_deadline_of_its_new_terms(console, queue):
    queue.rules(
        {"when": "args.amount <= 100", "deadline": "1m", "on_timeout": "allow"},
        {"when": "args.amount > 100", "approvals": 2},
    )
    request = queue.request("50")
    console.decide(request, "modify", args={"amount": "5000"})
    queue.wait(3600)
    assert (queue.paid, queue.fresh(request).deadline_at) == ([], None)
