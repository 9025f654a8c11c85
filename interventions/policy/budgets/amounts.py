"""Works out the amount that a call adds to a budget, as an exact decimal."""

import re
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Decimal
from typing import Any

from agentconsole.runtime.numerals import is_in_range, is_numeral
from interventions.policy import conditions, evaluation, variables
from interventions.policy.budgets.definition import LARGEST, STEP, Budget
from interventions.policy.cases import Case
from interventions.policy.evaluation import ConditionFailed

_PATH = re.compile(r"[a-z]+(?:\.\w+)+")


def amount_of(budget: Budget, case: Case) -> Decimal:
    """Return the value of the budget's `sum`, or the total if it gives a list.

    Raises `ConditionFailed` if an amount is missing, negative or no number.
    """
    if _PATH.fullmatch(path := conditions.normalized(budget.sum)):
        value, is_computed = _field(case, path), False  # the evaluator would make it a float
    else:
        value = evaluation.value_of(budget.sum, case.select(variables.read_by(budget.sum)))
        is_computed = True
    parts = value if isinstance(value, list) else [value]
    return _stored(sum((_exact(each, is_computed) for each in parts), Decimal(0)), ROUND_CEILING)


def counted_amount(budget: Budget, case: Case) -> Decimal:
    """Return what a call adds once it may run. A person may approve one that has no amount."""
    try:
        return amount_of(budget, case)
    except ConditionFailed:
        return Decimal(0)


def _field(case: Case, path: str) -> Any:
    name, *fields = path.split(".")
    value = case.variable(name)
    for field in fields:
        if not isinstance(value, Mapping) or value.get(field) is None:
            raise ConditionFailed(f"its budget needs {path}, which is missing")
        value = value[field]
    return value


def _exact(value: Any, is_computed: bool) -> Decimal:
    text = str(value) if isinstance(value, int | float | str | Decimal) else ""
    if not (is_numeral(text) and is_in_range(text)):
        raise ConditionFailed("the amount for its budget is not a number")
    if (amount := Decimal(text)) < 0:
        raise ConditionFailed("the amount for its budget is negative")
    if is_computed and isinstance(value, float):  # 19.99 * 3 gives 59.96999999999999
        return _stored(Decimal(f"{value:.15g}"), ROUND_HALF_EVEN)
    return _stored(amount, ROUND_CEILING)


def _stored(amount: Decimal, rounding: str) -> Decimal:
    """Fit an amount into the ledger. One that is cut down still passes every budget."""
    return min(amount, LARGEST + 1).quantize(STEP, rounding)
