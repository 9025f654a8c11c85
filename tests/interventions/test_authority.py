import pytest

from agentconsole.core.problems import Forbidden, Invalid
from interventions import authority
from interventions.requests import batches
from interventions.routing import assignment

BARS = {
    "billing skill": {"skill": "billing"},
    "refund limit is 10": {"approver": "args.amount <= person.refund_limit"},
    "supervisor has no grade": {"approver": "person.grade > 1"},
    "started this session": {"not_starter": True},
}


@pytest.mark.parametrize("words", BARS)
def test_a_rules_terms_bar_even_a_supervisor_on_every_path(console, queue, words):
    queue.rules(BARS[words])
    barred = queue.on_duty("supervisor", attributes={"refund_limit": 10})
    request = queue.request("50", by=barred)

    assert queue.assignee(request) is None
    assert words in authority.objection(barred, request, "approve")
    with pytest.raises(Forbidden, match=words):
        console.decide(request, by=barred)
    with pytest.raises(Forbidden, match=words):
        console.decide(request, "modify", args={"amount": "40"}, by=barred)
    with pytest.raises(Forbidden, match=words):
        assignment.claim(request.id, by=barred)
    with pytest.raises(Invalid, match=words):
        assignment.assign(request.id, to=barred, by=console.person("admin"))
    [result] = batches.decide_many([(request.id, 1)], "approve", by=barred)
    assert words in result.problem.detail
    assert (queue.paid, queue.fresh(request).status) == ([], "open")


def test_someone_over_their_limit_may_still_reject_or_escalate(console, queue):
    queue.rules(BARS["refund limit is 10"])
    operator = console.person(attributes={"refund_limit": 10})
    first, second = queue.requests(2)
    assert console.decide(first, "reject").status == "rejected"
    assert assignment.escalate(second.id, by=operator, note="Over my limit").escalated_at


def test_every_asking_rules_skill_is_needed_in_any_case_of_letters(console, queue):
    queue.rules({"skill": "Billing"}, {"skill": "fraud"})
    request = queue.request()
    with pytest.raises(Forbidden, match="the fraud skill"):
        console.decide(request, by=console.person("operator1", skills=["billing"]))
    console.decide(request, by=console.person("operator2", skills=["billing", "fraud"]))
    assert queue.paid == [50]


def test_an_assigned_request_is_decided_by_its_assignee_or_a_supervisor(console, queue):
    queue.on_duty("operator1")
    first, second = queue.requests(2)
    with pytest.raises(Forbidden, match="assigned to operator1"):
        console.decide(first, "reject", by="operator2")
    console.decide(first, by="operator1")
    console.decide(second, by="supervisor")
    assert queue.paid == [50, 50]
