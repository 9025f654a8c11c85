"""Suggests allow rules that history supports.

One condition for each tool is learnt on the older half of its decisions, and then tested once on
the newer half. So the bound on its error comes from cases that played no part in choosing it.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from django.db.models import QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.causes import grouped
from interventions.insights.learning.confidence import error_bound
from interventions.insights.learning.past_calls import as_proposed
from interventions.insights.learning.patterns import LEARNT_FROM, Example, best_condition
from interventions.insights.scope import DECIDED, Scope
from interventions.models import Interrupt, Kind, Status
from interventions.policy import changes, evaluation, store
from interventions.policy.cases import Case
from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Ask
from sessions import registry

HIGHEST_ERROR = 0.10
MAX_DECISIONS = 3000

# Even with no error at all, a check on fewer cases cannot bring the bound that low.
FEWEST_TO_CHECK = next(n for n in count(1) if error_bound(0, n) <= HIGHEST_ERROR)


@dataclass(frozen=True)
class Suggestion:
    rule: JsonObject
    saves: int  # requests in the period that it covers, and that were approved unchanged
    learnt_on: int
    learnt_errors: int  # rejected or changed, and would have run unseen
    checked_on: int
    checked_errors: int
    error_bound: float
    cases: str


@dataclass(frozen=True)
class Unsupported:
    """A tool for which nothing is suggested."""

    agent: str
    tool: str
    decisions: int
    approved_unchanged: int
    why: str
    cases: str


def suggest(scope: Scope, by: Person) -> tuple[list[Suggestion], list[Unsupported]]:
    tools = grouped(
        examples(scope.requests(by)), lambda each: (each.case.agent, each.case.tool or "")
    )
    found = [_study(scope, agent, tool, group) for (agent, tool), group in tools.items()]
    suggested = sorted((f for f in found if isinstance(f, Suggestion)), key=lambda f: -f.saves)
    return suggested, [each for each in found if isinstance(each, Unsupported)]


def adopt(written: JsonObject, *, by: Person) -> changes.Saved:
    """Add a suggested rule to the policy, exactly as the admin saw it."""
    require(by, Permission.ADMINISTER)
    [rule] = parse_rules([written])
    if rule.then not in ("allow", "warn"):
        raise BadRules([Mistake("A suggestion allows or warns.", "then", 0, rule.name)])
    policy = store.current()
    rules = policy.rules if rule in policy.rules else (*policy.rules, rule)
    return changes.save(rules, by=by, note="Adopted from Insights", based_on=policy.version)


def examples(requests: QuerySet[Interrupt]) -> list[Example]:
    """Return the decided calls that no current rule covers, oldest first.

    An allow rule cannot save the other requests, since it never beats a rule that asks.
    """
    policy = store.current()
    found = []
    for row, case in as_proposed(requests.filter(DECIDED, kind=Kind.APPROVAL), MAX_DECISIONS):
        if case.outside and case.agent in registry.agents():  # no evidence about the hosted agent
            continue
        verdict = policy.judge(case)
        if isinstance(verdict, Ask) and not verdict.terms.rules and _is_readable(case):
            approved = row.status == Status.APPROVED and not row.modified
            found.append(Example(row.id, case, row.secret, approved))
    return found[::-1]


def covered(condition: str, among: Sequence[Example]) -> list[Example]:
    return [each for each in among if _holds(condition or "true", each.case)]


def free_names(words: str) -> Iterator[str]:
    """Yield names for new rules that no rule in force has."""
    stem = re.sub(r"[\W_]+", "-", words)[:88]
    taken = {rule.name for rule in store.current().rules}
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return (name for name in names if name not in taken)


def rule_about(name: str, agent: str, tool: str, condition: str) -> JsonObject:
    return {
        "name": name,
        "agent": glob.escape(agent),
        "outside": agent not in registry.agents(),
        "tool": glob.escape(tool),
        "when": condition or None,
    }


def _study(scope: Scope, agent: str, tool: str, group: list[Example]) -> Suggestion | Unsupported:
    def unsupported(why: str) -> Unsupported:
        cases = scope.link(agent=agent, tool=tool, allowable="")
        return Unsupported(agent, tool, len(group), sum(e.approved for e in group), why, cases)

    if len(group) < 2 * FEWEST_TO_CHECK:
        return unsupported(f"Too few decisions: it takes at least {2 * FEWEST_TO_CHECK}.")
    older, newer = group[: len(group) // 2], group[len(group) // 2 :]
    condition = best_condition(older)
    if condition is None:
        return unsupported("Under no simple condition are its calls reliably approved.")
    learnt, checked = covered(condition, older), covered(condition, newer)
    learnt_errors, errors = (sum(not each.approved for each in half) for half in (learnt, checked))
    bound = error_bound(errors, len(checked))
    if bound > HIGHEST_ERROR:
        return unsupported(
            f"The best condition covers {len(checked)} newer calls, of which people rejected or "
            f"changed {errors}. Its error could be {bound:.0%}."
        )
    written = rule_about(next(free_names(f"routine-{agent} {tool}")), agent, tool, condition)
    try:
        [rule] = parse_rules([written | {"then": "allow"}])
    except BadRules as bad:
        return unsupported(f"Its rule cannot be written. {bad.mistakes[0].message}")
    return Suggestion(
        rule=rule.written(),
        saves=len(learnt) + len(checked) - learnt_errors - errors,
        learnt_on=len(learnt),
        learnt_errors=learnt_errors,
        checked_on=len(checked),
        checked_errors=errors,
        error_bound=bound,
        cases=scope.link(agent=agent, tool=tool, allowable=condition),
    )


def _is_readable(case: Case) -> bool:
    try:
        case.select(LEARNT_FROM)
    except evaluation.ConditionFailed:
        return False
    return True


def _holds(condition: str, case: Case) -> bool:
    try:
        return case.holds(condition)
    except evaluation.ConditionFailed:
        return False
