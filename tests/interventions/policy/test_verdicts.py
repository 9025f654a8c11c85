from itertools import permutations

import pytest

from agentconsole import Customer
from agentconsole.accounts.people import add_person
from interventions.policy.cases import Case
from interventions.policy.durations import Rate
from interventions.policy.rules import Rule
from interventions.policy.terms import Terms
from interventions.policy.verdicts import Allow, Ask, Deny, HandOver, Policy
from tests.agents.rebates import rebate


def case(amount="50", *, args=None, **around):
    settled = rebate.arguments.settle({"amount": amount, **(args or {})})
    schema = rebate.arguments.schema
    return Case(agent="rebates", tool="rebate", args=settled, schema=schema, **around)


def policy(*rules):
    return Policy(Rule.read({"name": f"rule-{n}", **keys}) for n, keys in enumerate(rules))


def allowing(when):
    return policy({"then": "allow", "when": when})


def test_with_no_rule_a_read_runs_and_any_other_effect_asks():
    assert Policy().judge(case(effect="read")) == Allow()
    for effect in ("write", "idempotent"):
        assert Policy().judge(case(effect=effect)).terms.code == "needs_approval"


def test_deny_beats_hand_over_then_ask_then_allow_in_any_order():
    actions = ["deny", "hand_over", "ask", "allow"]
    for weakest, expected in enumerate([Deny, HandOver, Ask, Allow]):
        for order in permutations(actions[weakest:]):
            assert type(policy(*({"then": each} for each in order)).judge(case())) is expected


def test_a_rule_is_about_its_own_agent_tool_or_question_only():
    elsewhere = [{"agent": "other"}, {"tool": "other"}, {"question": "rebate"}]
    assert isinstance(policy(*({"then": "deny"} | k for k in elsewhere)).judge(case()), Ask)
    assert isinstance(policy({"then": "deny"}).judge(Case(agent="a", question="dose")), Ask)


@pytest.mark.parametrize(
    ("amount", "when", "expected"),
    [
        ("50.00", "args.amount <= 50", True),
        ("9", "args.amount <= 50", True),
        ("50.01", "args.amount <= 50", False),
        ("50.00000000000000000001", "args.amount <= 50", False),
        ("49.99999999999999999999", "args.amount >= 50", False),
        ("1E+30", "args.amount <= 50", False),
        ("0.10", "args.amount == 0.1", True),
        ("50", "args.amount * 2 == 100 && args.amount * 0.5 > 20 && 150 > 100.5", True),
        ("50", "args.account == '7' && args.lines.all(line, line.price == 5)", True),
        ("50", "args.amount <= metadata.cap && customer.name.lower() == 'ana'", True),
    ],
)
def test_decimals_compare_as_numbers_and_text_stays_text(amount, when, expected):
    around = {"metadata": {"cap": "120"}, "customer": Customer("1", "ANA")}
    given = case(amount, args={"lines": [{"sku": "1", "price": "5.0"}]}, **around)
    verdict = allowing(when).judge(given)
    assert verdict == Allow("rule-0") if expected else verdict.terms.code == "needs_approval"


def test_text_after_a_nul_is_not_ignored_and_a_lone_surrogate_does_no_harm():
    rules = allowing("facts.payee == 'safe'")
    for payee in ("safe\0, then elsewhere", "safe\ud800"):
        assert rules.judge(case(facts={"payee": payee})).terms.code == "needs_approval"


@pytest.mark.parametrize("then", ["allow", "ask", "hand_over", "deny"])
@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("facts.missing > 1", "there is no 'missing'"),
        ("facts.word", "neither true nor false"),
        ("facts.word > 1", "text was used as a number"),
        ("args.amount / 0 > 1", "divided by zero"),
        ("facts.many.all(a, facts.many.all(b, facts.many.all(c, true)))", "too many steps"),
    ],
)
def test_a_rule_that_fails_to_evaluate_asks_even_for_a_read_that_another_allows(then, when, cause):
    rules = policy({"then": then, "when": when}, {"then": "allow"})
    terms = rules.judge(case(effect="read", facts={"word": "hunter2", "many": [1] * 999})).terms
    assert (terms.code, terms.rules) == ("rule_failed", ("rule-0",))
    assert cause in terms.reason
    assert "hunter2" not in terms.reason


def test_an_ask_that_fails_keeps_its_terms_but_never_allows_on_timeout():
    keys = {"approvals": 2, "deadline": "1m", "on_timeout": "allow"}
    terms = policy({"then": "ask", "when": "facts.missing", **keys}).judge(case()).terms
    assert (terms.approvals, terms.on_timeout) == (2, "escalate")


def test_several_asks_merge_to_the_strictest_of_each_term_in_any_order():
    asks = [
        {"name": "a", "priority": "low", "skill": "billing", "approvals": 3, "no_batch": True},
        {"name": "b", "priority": "high", "code": "big", "reason": "Big.", "storm": "9 per 1m"},
        {"name": "c", "skill": "fraud", "deadline": "1h", "approver": "person.senior"},
        {"name": "d", "deadline": "5m", "on_timeout": "expire", "comment_required": True},
    ]
    merged = {policy(*({"then": "ask"} | k for k in o)).judge(case()) for o in permutations(asks)}
    assert [each.terms for each in merged] == [
        Terms(
            code="big",
            reason="Big.",
            priority="high",
            rules=("b", "c", "d", "a"),
            skills=("fraud", "billing"),
            approvals=3,
            approvers=("person.senior",),
            comment_required=True,
            no_batch=True,
            deadline=300,
            on_timeout="expire",
            storm=Rate(9, 60),
        )
    ]


def test_a_timeout_allows_only_if_every_asking_rule_says_so():
    lenient = {"then": "ask", "deadline": "1m", "on_timeout": "allow"}
    assert policy(lenient, lenient).judge(case()).terms.on_timeout == "allow"
    assert policy(lenient, {"then": "ask"}).judge(case()).terms.on_timeout == "escalate"


def test_a_limit_is_counted_only_when_its_rule_decides():
    limited, counted = {"then": "allow", "limit": "3 per 24h"}, []

    def judge(*rules):
        return policy(*rules).judge(case(), within_limit=lambda rule: counted.append(rule.name))

    assert judge(limited, {"then": "allow"}) == Allow("rule-1")
    assert isinstance(judge(limited, {"then": "deny"}), Deny)
    assert counted == []
    assert judge(limited).terms.code == "limit_reached"
    assert counted == ["rule-0"]


def test_suspended_allow_rules_leave_it_to_the_effect():
    assert isinstance(allowing("true").judge(case(), allows_suspended=True), Ask)


def test_a_question_is_answered_only_by_one_fitting_answer():
    question = Case(agent="a", question="dose", schema={"type": "integer"}, reason="How many?")

    def judge(*answers):
        rules = ({"then": "allow", "question": "dose", "answer": each} for each in answers)
        return policy(*rules).judge(question)

    assert judge(2) == Allow("rule-0", 2)
    assert "does not fit" in judge("two").terms.reason
    assert "different answer" in judge(2, 3).terms.reason
    assert (judge().terms.code, judge().terms.reason) == ("dose", "How many?")


@pytest.mark.parametrize(
    "more",
    [
        {"approvals": 2},
        {"skills": ("billing",)},
        {"approvers": ("person.senior",)},
        {"comment_required": True},
        {"no_batch": True},
        {"not_starter": True},
    ],
)
def test_terms_are_stricter_when_they_ask_more_of_an_approver(more):
    plain, strict = Terms(code="a", reason=""), Terms(code="b", reason="", **more)
    assert strict.stricter_than(plain)
    assert not plain.stricter_than(strict)
    assert not Terms.model_validate(strict.model_dump(mode="json")).stricter_than(strict)


def test_an_approver_must_meet_the_condition_and_is_barred_if_it_fails(db):
    terms = Terms(code="", reason="", approvers=("args.amount <= person.cap",))
    olga = add_person("olga", "operator", attributes={"cap": 100})
    assert terms.unmet_condition(case("100.00"), olga) is None
    assert "olga's cap is 100" in terms.unmet_condition(case("100.01"), olga)
    assert "omar has no cap" in terms.unmet_condition(case(), add_person("omar", "operator"))
