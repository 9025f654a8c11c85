"""Judges a case by the rules.

The order of precedence is deny, hand_over, ask, allow. If no rule matches, the tool's effect
decides. Warn rules and shadow rules take no part in a verdict.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agentconsole.runtime import jsontext
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import InvalidArguments
from interventions.policy import evaluation, names, variables
from interventions.policy.budgets.amounts import amount_of
from interventions.policy.budgets.usage import Spent, Usage, budgets_for, nothing_spent, usages
from interventions.policy.cases import STALE_FACTS, Case
from interventions.policy.demotions import Demotion, in_force
from interventions.policy.rules import Rule
from interventions.policy.terms import Terms, may_allow, merge

OVER_BUDGET = "This call would exceed the budget of the rule"


@dataclass(frozen=True)
class Allow:
    rule: str | None = None  # None for a read that no rule matches
    answer: Any = None  # the answer, if the case is a question
    needs_opinion: bool = False  # it holds only if the agent's second model agrees


@dataclass(frozen=True)
class Ask:
    terms: Terms


@dataclass(frozen=True)
class HandOver:
    terms: Terms


@dataclass(frozen=True)
class Deny:
    rule: str
    reason: str
    stale: bool = False  # the rule did not match, but might on fresh facts


Verdict = Allow | Ask | HandOver | Deny


@dataclass(frozen=True)
class Finding:
    """The result of evaluating one rule against a case that it applies to."""

    rule: Rule
    matches: bool
    failure: str | None = None

    @property
    def warning(self) -> str:
        """Return what a warn rule tells the reviewer."""
        if self.matches:
            return self.rule.reason or ""
        return f"The rule {self.rule.name} could not be checked: {self.failure}."


class Policy:
    def __init__(
        self, rules: Iterable[Rule] = (), version: int = 0, demotions: Iterable[Demotion] = ()
    ) -> None:
        self.rules = tuple(rules)
        self.version = version
        self.demotions = tuple(demotions)
        self.demoted = in_force(self.demotions, self.rules)
        live = [rule for rule in self.rules if not rule.shadow]
        self.deciding = [rule for rule in live if rule.then != "warn"]
        self.warning = [rule for rule in live if rule.then == "warn"]
        self.shadows = [rule for rule in self.rules if rule.shadow]
        self.budgeted = [rule for rule in self.rules if rule.budget]

    def judge(
        self,
        case: Case,
        *,
        allows_suspended: bool = False,
        within_limit: Callable[[Rule], bool] = lambda rule: True,
        spent: Spent = nothing_spent,
    ) -> Verdict:
        """Return the verdict of the rules on a case.

        `within_limit` is called only for a rule that would otherwise decide. The first True that it
        returns is final, so it may count the use in the same call.
        """
        rules = (rule for rule in self.deciding if not (allows_suspended and rule.then == "allow"))
        findings = examine(rules, case)
        matched = sorted((each.rule for each in findings if each.matches), key=lambda r: r.name)
        failures = [(each.rule, each.failure) for each in findings if each.failure]
        if denying := [rule for rule in matched if rule.then == "deny"]:
            rule = denying[0]
            return Deny(rule.name, rule.reason or f"The rule {rule.name} does not permit this.")
        if handing := [rule for rule in matched if rule.then == "hand_over"]:
            return HandOver(merge(case, handing))
        # Asking would let the person who changed the arguments approve what the rule forbids.
        if barring := [r.name for r, cause in failures if cause == STALE_FACTS and r.then != "ask"]:
            name = min(barring)
            return Deny(name, f"The rule {name} cannot clear this call: {STALE_FACTS}.", stale=True)
        if (asking := [rule for rule in matched if rule.then == "ask"]) or failures:
            return Ask(merge(case, asking, failures))
        if case.effect != "read" and (demoted := [r for r in matched if r.name in self.demoted]):
            return Ask(_after_demotion(demoted[0]))
        if case.question and len({jsontext.digest(rule.answer) for rule in matched}) > 1:
            cause = "another rule gives a different answer"
            return Ask(merge(case, [], [(rule, cause) for rule in matched]))
        passed: list[Usage] = []
        for rule in sorted(matched, key=_least_bound_first):
            if over := [each for each in usages([rule], case, spent) if not each.fits]:
                passed += over
            elif rule.limit is None or within_limit(rule):
                return Allow(rule.name, rule.answer, needs_opinion(rule, case))
        if case.question is None and case.effect == "read":
            return Allow()
        if passed:
            return Ask(_past_budget(passed[0]))
        return Ask(_past_limit(case, matched[0]) if matched else merge(case, []))

    def warnings(self, case: Case) -> list[Finding]:
        """Return the warn rules that match, and then those that could not be checked."""
        found = [each for each in examine(self.warning, case) if each.matches or each.failure]
        return sorted(found, key=lambda each: not each.matches)

    @cached_property
    def reads_clock(self) -> bool:
        return any(variables.reads(rule.when, "now") for rule in self.deciding)

    @cached_property
    def reads_records(self) -> bool:
        return any(variables.reads(rule.when, "records") for rule in self.deciding)


def examine(rules: Iterable[Rule], case: Case) -> list[Finding]:
    """Evaluate those of the rules that are about this case."""
    return [_examine(rule, case) for rule in rules if is_about(rule, case)]


def is_about(rule: Rule, case: Case) -> bool:
    if rule.then == "allow" and not may_allow(rule, case):
        return False
    if case.question is not None:
        return rule.question == case.question and names.includes(rule.agent, case.agent)
    return rule.covers(case.agent, case.tool or "", case.effect)


def needs_opinion(rule: Rule, case: Case) -> bool:
    return rule.second_opinion and case.effect != "read"


def _least_bound_first(rule: Rule) -> tuple[bool, ...]:
    return rule.second_opinion, bool(rule.limit), bool(rule.budget)


def _examine(rule: Rule, case: Case) -> Finding:
    try:
        matches = not rule.when or case.holds(rule.when)
        if rule.when and case.rests_on_stale_facts(rule.when):
            return _on_stale_facts(rule, matches)
        if not matches:
            return Finding(rule, matches=False)
        if rule.question and rule.then == "allow":
            schemas.validate(rule.answer, case.schema)
        for _, budget in budgets_for([rule], case):
            if case.facts_stale and variables.reads(budget.sum, "facts"):
                return Finding(rule, matches=False)
            amount_of(budget, case)
    except evaluation.ConditionFailed as failure:
        return Finding(rule, matches=False, failure=str(failure))
    except InvalidArguments:
        return Finding(rule, matches=False, failure="its answer does not fit the question")
    return Finding(rule, matches=True)


def _on_stale_facts(rule: Rule, matched: bool) -> Finding:
    """Return the finding of a rule that depends on stale facts.

    Stale facts can still stop a call. They cannot allow it, or show that a rule does not match.
    """
    if rule.then == "allow":
        return Finding(rule, matches=False)
    return Finding(rule, matches=matched, failure=STALE_FACTS)


def _past_budget(usage: Usage) -> Terms:
    return Terms(code="budget_reached", reason=f"{OVER_BUDGET} {usage.rule}: {usage.text}.")


def _after_demotion(rule: Rule) -> Terms:
    reason = f"Spot checks showed that the rule {rule.name} errs too often, so it asks instead."
    return Terms(code="rule_demoted", reason=reason, rules=(rule.name,))


def _past_limit(case: Case, rule: Rule) -> Terms:
    reason = f"{case.reason} The rule {rule.name} has reached its limit of {rule.limit}."
    code = case.question or "limit_reached"
    return Terms(code=code, reason=reason.strip(), priority=case.priority)
