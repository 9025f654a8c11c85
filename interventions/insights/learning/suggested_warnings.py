"""Suggests warn rules where people keep rejecting or changing calls.

As for allow rules, a condition is learnt on the older half of a tool's decisions, and then tested
on the newer half.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import Count, QuerySet

from agentconsole.accounts.models import Person
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.causes import gist, grouped
from interventions.insights.learning import suggestions
from interventions.insights.learning.confidence import error_bound
from interventions.insights.learning.past_calls import as_proposed, stored_records
from interventions.insights.learning.patterns import Example
from interventions.insights.learning.suggestions import MAX_DECISIONS, covered
from interventions.insights.learning.warning_patterns import (
    FEWEST_OBJECTIONS,
    best_condition,
    fields_of,
)
from interventions.insights.scope import DECIDED, OUTCOMES, Scope
from interventions.models import Interrupt, Kind, Status
from interventions.policy import store
from interventions.policy.evaluation import ConditionFailed
from interventions.policy.mistakes import BadRules
from interventions.policy.validation import parse_rules

_MAX_FOR_A_TOOL = 3
_FEWEST_FOR_A_REASON = 3  # a comment that was given less often may be about one customer
_LONGEST_REASON = 300


@dataclass(frozen=True)
class SuggestedWarning:
    rule: JsonObject
    learnt_on: int
    learnt_objections: int  # rejected or changed
    checked_on: int
    checked_objections: int
    other_calls: int  # the newer calls that it would not warn about
    other_objections: int
    objection_bound: float  # at 95% confidence, people object to at least this share
    cases: str


def suggest_warnings(scope: Scope, by: Person) -> list[SuggestedWarning]:
    decided = scope.requests(by).filter(DECIDED, kind=Kind.APPROVAL)
    objections = decided.filter(OUTCOMES["rejected"] | OUTCOMES["modified"]).order_by()
    counts = objections.values("tool").annotate(count=Count("id"))
    tools = counts.filter(count__gt=FEWEST_OBJECTIONS).values_list("tool", flat=True)
    groups = grouped(
        unwarned(decided.filter(tool__in=list(tools))),
        lambda each: (each.case.agent, each.case.tool or ""),
    )
    found = [each for key, group in groups.items() for each in _study(scope, *key, group)]
    return sorted(found, key=lambda each: -each.learnt_objections - each.checked_objections)


def unwarned(requests: QuerySet[Interrupt]) -> list[Example]:
    """Return the decided calls about which no current rule warns, oldest first."""
    policy, found = store.current(), []
    for row, proposed in as_proposed(requests.filter(DECIDED, kind=Kind.APPROVAL), MAX_DECISIONS):
        case = replace(proposed, load_records=partial(stored_records, row))
        if not any(each.matches for each in policy.warnings(case)):
            approved = row.status == Status.APPROVED and not row.modified
            found.append(Example(row.id, case, row.secret, approved, row.comment))
    return found[::-1]


def _study(scope: Scope, agent: str, tool: str, group: list[Example]) -> Iterator[SuggestedWarning]:
    """Learn one condition at a time, each from the calls that the earlier ones leave."""
    older, newer = group[: len(group) // 2], group[len(group) // 2 :]
    fields = {each.request: _readable_fields(each) for each in older}
    names = suggestions.free_names(f"check-{agent} {tool}")
    for _ in range(_MAX_FOR_A_TOOL):
        rows = [fields[each.request] for each in older]
        if not (condition := best_condition(rows, [not each.approved for each in older])):
            return
        learnt, checked = covered(condition, older), covered(condition, newer)
        older, others = _without(older, learnt), _without(newer, checked)
        hits, other_hits = _objections(checked), _objections(others)
        bound = 1 - error_bound(len(checked) - hits, len(checked))
        if 2 * hits < len(checked) or bound <= error_bound(other_hits, len(others)):
            continue
        newer = others
        written = suggestions.rule_about(next(names), agent, tool, condition)
        with suppress(BadRules):
            [rule] = parse_rules([written | {"then": "warn", "reason": _reason(learnt + checked)}])
            yield SuggestedWarning(
                rule=rule.written(),
                learnt_on=len(learnt),
                learnt_objections=_objections(learnt),
                checked_on=len(checked),
                checked_objections=hits,
                other_calls=len(others),
                other_objections=other_hits,
                objection_bound=bound,
                cases=scope.link(agent=agent, tool=tool, warnable=condition),
            )


def _reason(examples: Sequence[Example]) -> str:
    """Return what reviewers most often said when they objected."""
    said = [e.comment for e in examples if not e.approved and 0 < len(e.comment) <= _LONGEST_REASON]
    for usual, count in Counter(map(gist, said)).most_common(1):
        if count >= _FEWEST_FOR_A_REASON:
            return next(each for each in said if gist(each) == usual)
    return "Reviewers have often rejected or changed calls like this one."


def _readable_fields(example: Example) -> JsonObject:
    try:
        return fields_of(example)
    except ConditionFailed:
        return {}


def _objections(examples: Sequence[Example]) -> int:
    return sum(not each.approved for each in examples)


def _without(examples: Sequence[Example], taken: Sequence[Example]) -> list[Example]:
    requests = {each.request for each in taken}
    return [each for each in examples if each.request not in requests]
