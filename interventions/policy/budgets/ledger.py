"""Stores the amounts that count towards budgets, and adds them up.

An amount is stored with its call's agent, tool and customer, and not with a rule. So renaming a
rule, or changing its window or its maximum, gives nobody a fresh budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from uuid import UUID

from django.db.models import Q, QuerySet, Sum

from agentconsole.audit import chain, keys
from agentconsole.audit.erasure import customer_mark
from agentconsole.core import clock
from interventions.policy.budgets.amounts import counted_amount
from interventions.policy.budgets.definition import STEP, Budget
from interventions.policy.budgets.usage import budgets_for, counted_by
from interventions.policy.cases import Case
from interventions.policy.models import Spending
from interventions.policy.rules import Rule
from sessions.models import Session

_LONGEST_WINDOW = timedelta(days=367)


@dataclass(frozen=True)
class Ledger:
    """The ledger as one call sees it. A made-up call has no session."""

    case: Case
    session: Session | None = None
    call_id: str = ""

    def spent(self, rule: Rule, budget: Budget) -> Decimal:
        """Add up what the other calls of the rule's tools have used of a budget."""
        return _add_up(rule, self._window(budget).exclude(self._own))

    def spent_before(self, rule: Rule, budget: Budget) -> Decimal:
        """Lock the ledger, and add up the amounts that were reserved before this call's.

        A call is judged again at each start. It keeps its place while its amount is the same,
        since every later call was judged with that amount counted.
        """
        chain.lock()
        rows = self._window(budget)
        own = rows.filter(self._own).first()
        if own and own.amount == counted_amount(budget, self.case):
            return _add_up(rule, rows.filter(id__lt=own.id))
        return self.spent(rule, budget)

    def reserve(self, rules: Sequence[Rule], *, is_repeat: bool = False) -> None:
        """Count the call towards the budgets of these rules, once however often it is allowed.

        `is_repeat` says that an earlier attempt was cut off, and may have taken effect.
        """
        budgets = {budget.measure: budget for _, budget in budgets_for(rules, self.case)}
        if not budgets:
            return
        chain.lock()
        earlier = {row.measure: row for row in Spending.objects.filter(self._own)}
        for measure, budget in budgets.items():
            row, amount = earlier.get(measure), counted_amount(budget, self.case)
            is_final = is_repeat or bool(row and row.is_final)
            if row and (row.amount == amount or (is_final and row.amount > amount)):
                Spending.objects.filter(id=row.id).update(at=clock.now(), is_final=is_final)
                continue
            if row:
                row.delete()
            if amount:
                self._add(measure, amount, is_final)

    def _add(self, measure: str, amount: Decimal, is_final: bool) -> None:
        assert self.session
        assert self.case.tool
        customer = self.session.customer_id
        Spending.objects.create(
            measure=measure,
            units=int(amount),
            nanos=int(amount % 1 / STEP),
            agent=self.case.agent,
            tool=self.case.tool,
            effect=self.case.effect,
            customer=customer_mark(customer) if customer else "",
            root_id=self.session.root_id or self.session.id,
            session=self.session,
            call_id=self.call_id,
            is_final=is_final,
        )

    def _window(self, budget: Budget) -> QuerySet[Spending]:
        end = clock.now() if self.session else self.case.at
        rows = Spending.objects.filter(
            measure=budget.measure, at__gt=end - timedelta(seconds=budget.per)
        )
        match counted_by(budget, self.case):
            case "customer":
                return rows.filter(customer__in=self._customer_marks)
            case "session":
                return rows.filter(root_id=self._root_id) if self._root_id else rows.none()
            case "agent":
                return rows.filter(agent=self.case.agent)
        return rows

    @property
    def _own(self) -> Q:
        return Q(session=self.session, call_id=self.call_id) if self.session else Q(pk__in=[])

    @property
    def _root_id(self) -> UUID | None:
        return (self.session.root_id or self.session.id) if self.session else None

    @cached_property
    def _customer_marks(self) -> list[str]:
        """There is one for each secret key that the installation has had."""
        assert self.case.customer
        return [customer_mark(self.case.customer.id, key) for key in keys.keyring().values()]


def give_back(session: Session, call_id: str) -> None:
    """Stop counting a call that surely changed nothing."""
    Spending.objects.filter(session=session, call_id=call_id, is_final=False).delete()


def count_for_customer(session: Session) -> None:
    """Count a session's earlier amounts for the customer that it has just been given."""
    Spending.objects.filter(session=session).update(customer=customer_mark(session.customer_id))


def expired(rules: Sequence[Rule], now: datetime) -> QuerySet[Spending]:
    """Return the amounts that can be deleted.

    Those of a deleted session go as soon as no budget in force reaches back to them.
    """
    longest = max((budget.per for rule in rules for budget in rule.budgets), default=0)
    is_unneeded = Q(session=None, at__lt=now - timedelta(seconds=longest))
    return Spending.objects.filter(is_unneeded | Q(at__lt=now - _LONGEST_WINDOW))


def _add_up(rule: Rule, rows: QuerySet[Spending]) -> Decimal:
    totals = rows.values_list("agent", "tool", "effect").annotate(Sum("units"), Sum("nanos"))
    covered = (units + nanos * STEP for *call, units, nanos in totals if rule.covers(*call))
    return sum(covered, Decimal(0))
