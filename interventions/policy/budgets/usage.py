"""How much of a budget is used, and whether a call fits into the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel, Field

from interventions.policy.budgets.amounts import counted_amount
from interventions.policy.budgets.definition import Budget, By
from interventions.policy.cases import Case
from interventions.policy.durations import in_words, write_duration
from interventions.policy.rules import Rule

# Gives the sum that other calls have added to one of a rule's budgets.
Spent = Callable[[Rule, Budget], Decimal]

_FOR: dict[By, str] = {
    "customer": "for this customer",
    "session": "for this session",
    "agent": "for this agent",
    "all": "in all",
}


class BudgetOut(BaseModel):
    """A budget's use, as the API and the audit log hold it."""

    rule: str
    used: str = Field(description="An exact decimal, without this call.")
    max: str
    per: str
    by: By
    fits: bool = Field(description="Whether there is room for this call.")
    text: str


@dataclass(frozen=True)
class Usage:
    rule: str
    budget: Budget
    by: By  # "session", if the budget is by customer and the call has none
    used: Decimal  # without this call
    amount: Decimal

    @property
    def fits(self) -> bool:
        return self.used + self.amount <= self.budget.max

    @property
    def text(self) -> str:
        """Such as "$90 of $100 used in 30 days for this customer"."""
        used, most = map(self.budget.show, (self.used, self.budget.max))
        used = used.removesuffix(f" {self.budget.unit}")
        return f"{used} of {most} used in {in_words(self.budget.per)} {_FOR[self.by]}"

    def out(self) -> BudgetOut:
        return BudgetOut(
            rule=self.rule,
            used=f"{self.used.normalize():f}",
            max=f"{self.budget.max.normalize():f}",
            per=write_duration(self.budget.per),
            by=self.by,
            fits=self.fits,
            text=self.text,
        )


def nothing_spent(rule: Rule, budget: Budget) -> Decimal:
    return Decimal(0)


def counted_by(budget: Budget, case: Case) -> By:
    has_customer = bool(case.customer and case.customer.id)
    return "session" if budget.by == "customer" and not has_customer else budget.by


def budgets_for(rules: Iterable[Rule], case: Case) -> Iterator[tuple[Rule, Budget]]:
    """Yield the budgets that a call counts towards, whether or not their rules' conditions hold.

    A read runs unasked anyway, so it counts towards none.
    """
    if case.tool and case.effect != "read":
        for rule in rules:
            if rule.budget and rule.covers(case.agent, case.tool, case.effect):
                yield from ((rule, each) for each in dict.fromkeys(rule.budgets))


def usages(rules: Iterable[Rule], case: Case, spent: Spent) -> list[Usage]:
    return [
        Usage(rule.name, b, counted_by(b, case), spent(rule, b), counted_amount(b, case))
        for rule, b in budgets_for(rules, case)
    ]
