from functools import partial

import pytest

from agentconsole import Agent, ToolError
from agentconsole.audit import chain
from agentconsole.core.problems import Conflict, Forbidden, Invalid, NotFound
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.ready_made import hand_over
from interventions.events import InterruptPartlyApproved
from interventions.models import Decision
from interventions.requests import decisions
from sessions.log.events import InterruptResolved


def test_a_decision_is_audited_with_what_was_shown_and_under_which_rule(console, queue):
    queue.rules({"name": "large", "skill": "billing", "code": "large_refund"})
    request = queue.request("500")
    console.decide(request, by=console.person("operator", skills=["billing"]), comment="Checked")

    [entry] = queue.audit("interrupt.approved")
    args = {"order_id": "7", "amount": "500", "note": ""}
    assert (
        entry.items()
        >= {
            "actor": "operator",
            "role": "operator",
            "skills": ["billing"],
            "interrupt_id": str(request.id),
            "code": "large_refund",
            "rules": ["large"],
            "policy_version": 1,
            "model": "scripted",
            "facts": {"share": 0.5},
            "proposed_args": args,
            "executed_args": args,
            "comment": "Checked",
            "seq": request.opened_seq,
        }.items()
    )
    assert [each["actor"] for each in queue.audit("interrupt.opened")] == ["support"]
    assert [each["outcome"] for each in queue.audit("call.executed")] == ["succeeded"]


def test_of_many_decisions_at_once_one_wins_and_the_rest_are_told_who(console, queue):
    request = queue.request()
    people = [console.person(f"operator{number}") for number in range(8)]
    answers = queue.at_once(
        *(partial(decisions.decide, request.id, "approve", by=p) for p in people)
    )
    console.settle()

    refusals = [each for each in answers if isinstance(each, Conflict)]
    winner = queue.fresh(request).decided_by.name
    assert [each.extra["decided_by"] for each in refusals] == [winner] * 7
    assert winner in refusals[0].detail
    assert (
        len(queue.paid) == Decision.objects.count() == len(queue.audit("interrupt.approved")) == 1
    )


def test_a_decision_and_a_stop_at_once_resolve_the_request_once(console, queue):
    operator, _ = console.person("operator"), console.person("supervisor")
    for request in queue.requests(4):
        decided, _ = queue.at_once(
            partial(decisions.decide, request.id, "reject", by=operator),
            partial(console.cancel, request.session, settle=False),
        )
        [resolved] = console.events(request.session, InterruptResolved)
        expected = "cancelled" if isinstance(decided, Conflict) else "rejected"
        assert resolved.outcome == queue.fresh(request).status == expected


def test_a_decision_after_cancel_is_too_late_and_runs_nothing(console, queue):
    request = queue.request()
    console.cancel(request.session)
    with pytest.raises(Conflict, match="withdrawn"):
        console.decide(request)
    assert queue.paid == []
    assert [each["actor"] for each in queue.audit("interrupt.cancelled")] == ["supervisor"]


def test_a_decision_whose_audit_entry_fails_leaves_no_trace(console, queue, monkeypatch):
    request = queue.request()
    console.person("operator")
    with monkeypatch.context() as patched:
        patched.setattr(chain, "_link", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            console.decide(request)
    assert (queue.fresh(request).approvers, Decision.objects.count()) == ([], 0)
    assert console.decide(request).status == "approved"


@pytest.mark.parametrize(
    ("action", "sent", "problem", "words"),
    [
        ("shrug", {}, Invalid, "action: Must be one of"),
        ("answer", {"value": 1}, Invalid, "takes approve, modify, reject"),
        ("approve", {"revision": 2}, Conflict, "stands at revision 1"),
        ("approve", {"args": {"order_id": "7", "amount": "5"}}, Invalid, "Only `modify`"),
        ("approve", {"value": 3}, Invalid, "Only `answer`"),
        ("approve", {"comment": "x" * 100_001}, Invalid, "comment: Must be at most"),
        ("modify", {}, Invalid, "complete new arguments"),
        ("approve", {"by": "auditor"}, Forbidden, "auditor role may not decide"),
        ("approve", {"by": "service"}, Forbidden, "service role may not decide"),
    ],
)
def test_a_bad_decision_is_refused_and_changes_nothing(
    console, queue, action, sent, problem, words
):
    request = queue.request()
    with pytest.raises(problem, match=words):
        console.decide(request, action, **sent)
    assert (queue.fresh(request).status, Decision.objects.count()) == ("open", 0)


def test_an_id_that_names_no_request_is_not_found(console):
    with pytest.raises(NotFound):
        decisions.decide("not-an-id\x00", "approve", by=console.person())


def test_a_comment_may_hold_any_text(console, queue):
    console.decide(queue.request(), "reject", comment=" a\x00b\ud800\r\n不行 ")
    assert queue.told().endswith("a\ufffdb\ufffd\n不行")


def test_a_rule_can_require_a_comment(console, queue):
    queue.rules({"comment_required": True})
    request = queue.request()
    with pytest.raises(Invalid, match="requires a comment"):
        console.decide(request, comment="  ")
    assert console.decide(request, comment="Seen").status == "approved"


def test_two_approvals_take_two_different_people(console, queue):
    queue.rules({"approvals": 2})
    request = queue.request()

    assert console.decide(request, comment="First").is_open
    with pytest.raises(Conflict, match="needs another person"):
        console.decide(request)
    assert queue.paid == []
    [backed] = console.events(request.session, InterruptPartlyApproved)
    assert backed.describe() == "operator approved the request: 1 of 2 approvals."

    console.decide(request, by="operator2", comment="Second")
    [resolved] = console.events(request.session, InterruptResolved)
    assert (resolved.approvers, resolved.comment) == (("operator", "operator2"), "First\nSecond")
    assert queue.paid == [50]


def test_one_person_cannot_give_both_approvals_by_racing_themselves(console, queue):
    queue.rules({"approvals": 2})
    request = queue.request()
    queue.at_once(*[partial(decisions.decide, request.id, "approve", by=console.person())] * 6)
    assert (queue.fresh(request).status, queue.fresh(request).approvers) == ("open", ["operator"])


def test_one_rejection_ends_a_request_that_others_approved(console, queue):
    queue.rules({"approvals": 3})
    request = queue.request()
    console.decide(request)
    assert console.decide(request, "reject", by="operator2", comment="No").status == "rejected"
    assert queue.paid == []


def test_an_answer_must_fit_its_question(console, queue):
    request = console.request(queue.call("ask_limit"))
    with pytest.raises(Invalid, match="value: The value is not of type 'integer'"):
        console.decide(request, "answer", value="many")
    assert console.decide(request, "answer", value=0).status == "answered"
    assert queue.told() == "0"


def test_approving_a_hand_over_takes_the_conversation(console):
    model = ScriptedModel([call("hand_over", reason="Angry customer")])
    session = console.start(Agent(name="desk", model=model, tools=[hand_over]))
    request = console.request()
    assert (request.kind, request.reason) == ("hand_over", "Angry customer")
    console.decide(request)
    assert console.settle(session).taken_over_by == "operator"


def test_rejecting_a_loop_guard_ends_the_turn(console, queue):
    model = ScriptedModel(lambda request: call("find_order", order_id="7"))
    session = console.start(Agent(name="stuck", model=model, tools=queue.tools))
    assert console.request().actions == ("approve", "reject")
    console.decide(console.request(), "reject")
    assert console.status(session) == "idle"


def test_the_approvers_are_told_when_their_call_fails(console, queue):
    queue.rules({"approvals": 2})
    queue.failures.append(ToolError("The card has expired."))
    request = queue.request()
    console.decide(request)
    console.decide(request, by="operator2")

    for name in ("operator", "operator2"):
        [notice] = queue.notices(name)
        assert notice.title == "A call that you approved failed"
        assert notice.text == "Refund $50 on order 7: The card has expired."
    assert queue.fresh(request).call_outcome == "error"
    assert [each["outcome"] for each in queue.audit("call.executed")] == ["failed"]


def test_nobody_is_told_of_a_call_that_succeeded_or_was_rejected(console, queue):
    console.decide(queue.request())
    console.decide(queue.request(), "reject")
    assert queue.notices("operator") == []
    assert len(queue.audit("call.executed")) == 1
