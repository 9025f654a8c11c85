"""How often each rule and each tool is wrong, from the random draws of spot checks alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from interventions.insights.learning.confidence import error_bound
from interventions.insights.scope import Scope
from interventions.policy import demotions, store
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Policy
from interventions.quality.models import Basis, SpotCheck, SpotCheckQuerySet, Verdict


@dataclass(frozen=True)
class ErrorRate:
    """With 95% confidence, the true rate is at most `bound`. Both are null until one is checked."""

    checked: int
    wrong: int
    waiting: int
    rate: float | None
    bound: float | None


@dataclass(frozen=True)
class RuleErrors:
    basis: str  # rule, approval, grant or deadline
    rule: str | None  # for an approval or a deadline, the rule that asked
    scope: str  # the same for every version of an allow rule that matches the same calls
    is_earlier_version: bool  # the rule has since been removed, or matches other calls now
    max_error: float | None
    demoted: bool
    errors: ErrorRate
    draws: str  # the query string of the page that lists them


@dataclass(frozen=True)
class ToolErrors:
    tool: str
    errors: ErrorRate
    draws: str


@dataclass(frozen=True)
class Flags:
    """The calls that are on the list only because someone flagged them."""

    flagged: int
    wrong: int
    waiting: int


@dataclass(frozen=True)
class ErrorRates:
    overall: ErrorRate
    rules: list[RuleErrors]
    tools: list[ToolErrors]
    flags: Flags


class _Draws(NamedTuple):
    basis: str
    rule: str
    scope: str
    tool: str
    share: float
    verdict: str
    calls: int


def error_rates(scope: Scope, *, by: Person) -> ErrorRates:
    require(by, Permission.READ_INSIGHTS)
    checks = checks_in(scope, by)
    groups = checks.values_list("basis", "rule", "rule_scope", "call__tool", "share", "verdict")
    counted = [_Draws(*row) for row in groups.annotate(calls=Count("id")).order_by("rule")]
    draws = [each for each in counted if each.share]
    by_tool, flagged = defaultdict(list), Counter[str]()
    for each in draws:
        by_tool[each.tool].append(each)
    for each in counted:
        flagged[each.verdict] += 0 if each.share else each.calls
    return ErrorRates(
        overall=_estimate(draws),
        rules=_by_rule(draws, store.current(), scope),
        tools=[
            ToolErrors(tool, _estimate(own), scope.link(tool=tool))
            for tool, own in sorted(by_tool.items())
        ],
        flags=Flags(flagged.total(), flagged[Verdict.WRONG], flagged[""]),
    )


def checks_in(scope: Scope, by: Person) -> SpotCheckQuerySet:
    checks = SpotCheck.objects.visible_to(by).filter(started_at__range=scope.span)
    return checks.filter(call__agent=scope.agent) if scope.agent else checks


def _by_rule(draws: Sequence[_Draws], policy: Policy, period: Scope) -> list[RuleErrors]:
    current: dict[str, Rule] = {
        demotions.scope_of(rule): rule for rule in policy.deciding if rule.then == "allow"
    }
    grouped = defaultdict(list)
    for each in draws:
        asked_by = each.rule if each.basis in (Basis.APPROVAL, Basis.DEADLINE) else ""
        grouped[each.basis, each.scope, asked_by].append(each)
    rows = []
    for (basis, scope, asked_by), own in grouped.items():
        rule = current.get(scope)
        name = rule.name if rule else own[0].rule if basis == Basis.RULE else asked_by
        has_asked = basis in (Basis.APPROVAL, Basis.DEADLINE)
        narrower = {"rule": asked_by} if has_asked else {"rule_scope": scope}
        rows.append(
            RuleErrors(
                basis=basis,
                rule=name or None,
                scope=scope,
                is_earlier_version=basis == Basis.RULE and rule is None,
                max_error=rule.max_error if rule else None,
                demoted=rule is not None and rule.name in policy.demoted,
                errors=_estimate(own),
                draws=period.link(basis=basis, **narrower),
            )
        )
    return sorted(
        rows,
        key=lambda row: (Basis.values.index(row.basis), row.rule or "", row.is_earlier_version),
    )


def _estimate(draws: Sequence[_Draws]) -> ErrorRate:
    """Estimate the rate among all the calls that these draws stand for.

    A call drawn at 1% stands for 100 calls, and one drawn at 100% only for itself. The bound then
    rests on Kish's effective number of checks. With one share, that is simply their number.
    For the bound, every call of a share of which nothing was checked may be wrong.
    """
    drawn, checked, wrong = Counter[float](), Counter[float](), Counter[float]()
    for each in draws:
        drawn[each.share] += each.calls
        checked[each.share] += each.calls if each.verdict else 0
        wrong[each.share] += each.calls if each.verdict == Verdict.WRONG else 0
    counts = checked.total(), wrong.total(), drawn.total() - checked.total()
    weights = {share: drawn[share] / share / n for share, n in checked.items() if n}
    if not weights:
        return ErrorRate(*counts, rate=None, bound=None)
    total = sum(weight * checked[share] for share, weight in weights.items())
    rate = sum(weight * wrong[share] for share, weight in weights.items()) / total
    effective = total**2 / sum(weight**2 * checked[share] for share, weight in weights.items())
    trials = math.floor(round(effective, 6))
    errors, fraction = divmod(round(rate * trials, 6), 1)  # a fraction lies between two bounds
    low, high = (error_bound(int(errors) + more, trials) for more in (0, 1))
    bound = low + fraction * (high - low)
    unknown = sum(calls / share for share, calls in drawn.items() if share not in weights)
    return ErrorRate(*counts, rate=rate, bound=bound + (1 - bound) * unknown / (total + unknown))
