"""Judges past calls by a draft policy, and by the one in force. It changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Literal
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.visibility import EVERYTHING
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.causes import grouped
from interventions.insights.figures.rule_outcomes import Match, RuleOutcomes, count_outcomes
from interventions.insights.learning.past_calls import PastCall, past_calls
from interventions.insights.learning.past_opinions import PastOpinions
from interventions.insights.learning.past_spending import CallKey, PastSpending, failed_calls
from interventions.insights.scope import Scope
from interventions.models import Interrupt, Status
from interventions.policy import store
from interventions.policy.rules import Action, Rule
from interventions.policy.verdicts import (
    Allow,
    Ask,
    Deny,
    HandOver,
    Policy,
    Verdict,
    examine,
    needs_opinion,
)

_ACTIONS: dict[type, Action] = {Allow: "allow", Ask: "ask", HandOver: "hand_over", Deny: "deny"}

Objection = Literal["rejected", "modified", "answered differently"]


@dataclass(frozen=True)
class Unseen:
    """A person objected to this, and the draft would let it through."""

    interrupt: UUID
    at: datetime
    agent: str
    tool: str  # a tool's name, or a question's code
    args: JsonObject | None
    objection: Objection
    comment: str
    rule: str | None
    already: bool  # the rules in force would also let it through


@dataclass(frozen=True)
class Shift:
    agent: str
    tool: str
    before: Action
    after: Action
    calls: int


@dataclass(frozen=True)
class Trial:
    calls: int
    truncated: bool
    requests_made: int  # the requests that really opened, under the rules of the time
    requests_in_force: int
    requests_in_draft: int
    difference: int  # the draft's, less those of the rules in force
    unchecked: int  # calls on which one of the draft's rules fails to evaluate, and so asks
    without_opinion: int  # calls counted as allowed, though no second opinion on them is known
    shifts: list[Shift]
    unseen: list[Unseen]
    warn_rules: list[RuleOutcomes]  # on the requests, since nobody sees any other warning
    shadow_rules: list[RuleOutcomes]


def try_on_history(rules: Sequence[Rule], scope: Scope, *, by: Person | None) -> Trial:
    """Judge past calls by these rules and by those in force. `by` is None for the command line."""
    if by:
        require(by, Permission.READ_INSIGHTS)
    in_force, draft = store.current(), store.drafted(rules)
    visibility = by.visibility if by else EVERYTHING
    calls, truncated = past_calls(scope, [*in_force.rules, *rules], visibility)
    failed = failed_calls(scope) if in_force.budgeted or draft.budgeted else set()
    opinions = PastOpinions(scope, [in_force, draft], visibility)
    before, after = (_judge_all(each, calls, failed, opinions) for each in (in_force, draft))
    judged = list(zip(calls, before, after, strict=True))
    shifts = grouped(
        (each for each in judged if type(each[1]) is not type(each[2])),
        lambda each: (*_about(each[0]), _ACTIONS[type(each[1])], _ACTIONS[type(each[2])]),
    )
    return Trial(
        calls=len(calls),
        truncated=truncated,
        requests_made=sum(call.request is not None for call in calls),
        requests_in_force=_requests(before),
        requests_in_draft=_requests(after),
        difference=_requests(after) - _requests(before),
        unchecked=sum(_fails(draft, call, verdict) for call, _, verdict in judged),
        without_opinion=sum(isinstance(each, Allow) and each.needs_opinion for each in after),
        shifts=[Shift(*key, calls=len(group)) for key, group in shifts.items()],
        unseen=[found for each in reversed(judged) if (found := _unseen(*each))],
        warn_rules=[
            _outcomes(rule, [c for c in calls if c.request], failed) for rule in draft.warning
        ],
        shadow_rules=[_outcomes(rule, calls, failed) for rule in draft.shadows],
    )


def _judge_all(
    policy: Policy,
    calls: Sequence[PastCall],
    failed: set[CallKey],
    opinions: PastOpinions | None = None,
) -> list[Verdict]:
    uses: dict[tuple[str, str], list[datetime]] = defaultdict(list)

    def use(call: PastCall, rule: Rule) -> bool:
        assert rule.limit
        whose = call.session.customer_id or str(call.session.root_id or call.session.id)
        times, most = uses[rule.name, whose], rule.limit.count
        if len(times) >= most and call.at - times[-most] < timedelta(seconds=rule.limit.seconds):
            return False
        if not (opinions and needs_opinion(rule, call.case) and opinions.why_not(call)):
            times.append(call.at)
        return True

    spending, verdicts = PastSpending(policy, failed), []
    for call in calls:
        spent = partial(spending.spent, call)
        verdict = policy.judge(call.case, within_limit=partial(use, call), spent=spent)
        verdicts.append(opinions.applied_to(verdict, call) if opinions else verdict)
        spending.count(call, verdicts[-1])
    return verdicts


def _outcomes(rule: Rule, calls: Sequence[PastCall], failed: set[CallKey]) -> RuleOutcomes:
    """Count what became of the calls that a rule would have matched, had it been the only one."""
    findings = [(call, each) for call in calls for each in examine([rule], call.case)]
    matched = [call for call, each in findings if each.matches]
    if rule.limit or rule.budget:
        verdicts = _judge_all(Policy([rule.model_copy(update={"shadow": False})]), calls, failed)
        judged = zip(calls, verdicts, strict=True)
        matched = [call for call, verdict in judged if isinstance(verdict, Allow) and verdict.rule]
    matches = [Match(call.request, call.was_denied) for call in matched]
    return count_outcomes(rule, matches, sum(bool(each.failure) for _, each in findings))


def _requests(verdicts: Sequence[Verdict]) -> int:
    return sum(isinstance(verdict, Ask | HandOver) for verdict in verdicts)


def _fails(draft: Policy, call: PastCall, verdict: Verdict) -> bool:
    is_by_rule = isinstance(verdict, Ask) and bool(verdict.terms.rules)
    return is_by_rule and any(each.failure for each in examine(draft.deciding, call.case))


def _about(call: PastCall) -> tuple[str, str]:
    return call.case.agent, call.case.tool or call.case.question or ""


def _unseen(call: PastCall, before: Verdict, after: Verdict) -> Unseen | None:
    request = call.request
    if not (request and isinstance(after, Allow) and (objection := _objection(request, after))):
        return None
    return Unseen(
        request.id,
        call.at,
        *_about(call),
        args=request.shown_proposed_args,
        objection=objection,
        comment=request.comment,
        rule=after.rule,
        already=isinstance(before, Allow) and before.answer == after.answer,
    )


def _objection(request: Interrupt, allowed: Allow) -> Objection | None:
    if request.status == Status.REJECTED:
        return "rejected"
    if request.status == Status.ANSWERED and request.value != allowed.answer:
        return "answered differently"
    return "modified" if request.modified else None
