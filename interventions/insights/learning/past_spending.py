"""Counts past calls towards a policy's budgets, in memory and in the order of history."""

from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

from interventions.insights.learning.past_calls import PastCall
from interventions.insights.scope import Scope
from interventions.models import Status
from interventions.policy.budgets.amounts import counted_amount
from interventions.policy.budgets.definition import Budget
from interventions.policy.budgets.usage import budgets_for, counted_by
from interventions.policy.cases import Case
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Allow, Ask, Policy, Verdict
from sessions.models import CallRecord

CallKey = tuple[UUID, str]


@dataclass
class _Window:
    amounts: deque[tuple[datetime, Decimal]] = field(default_factory=deque)
    total: Decimal = Decimal(0)


class PastSpending:
    def __init__(self, policy: Policy, failed: Collection[CallKey]) -> None:
        self._rules, self._failed = policy.budgeted, failed
        self._windows: dict[tuple[str, Budget, str, object], _Window] = defaultdict(_Window)

    def spent(self, call: PastCall, rule: Rule, budget: Budget) -> Decimal:
        window, start = self._window(call, rule, budget), call.at - timedelta(seconds=budget.per)
        while window.amounts and window.amounts[0][0] <= start:
            window.total -= window.amounts.popleft()[1]
        return window.total

    def count(self, call: PastCall, verdict: Verdict) -> None:
        if (call.session.id, call.call_id) in self._failed:
            return
        if case := _as_it_would_run(call, verdict):
            for rule, budget in budgets_for(self._rules, case):
                window, amount = self._window(call, rule, budget), counted_amount(budget, case)
                window.amounts.append((call.at, amount))
                window.total += amount

    def _window(self, call: PastCall, rule: Rule, budget: Budget) -> _Window:
        session, by = call.session, counted_by(budget, call.case)
        owners = {
            "customer": session.customer_id,
            "session": session.root_id or session.id,
            "agent": call.case.agent,
        }
        return self._windows[rule.name, budget, by, owners.get(by)]


def failed_calls(scope: Scope) -> set[CallKey]:
    """Return the period's calls that reported that they had done nothing."""
    failed = CallRecord.objects.filter(outcome="error", created_at__gte=scope.span[0])
    return set(failed.values_list("session_id", "call_id"))


def _as_it_would_run(call: PastCall, verdict: Verdict) -> Case | None:
    """Where the verdict asks, people are taken to let run what really ran."""
    if isinstance(verdict, Allow):
        return call.case
    if not isinstance(verdict, Ask) or call.was_denied:
        return None
    if (request := call.request) is None:
        return call.case
    is_approved = request.status == Status.APPROVED
    return replace(call.case, args=request.args or {}, facts=request.facts) if is_approved else None
