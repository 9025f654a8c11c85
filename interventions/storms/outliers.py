"""Marks the rows of a group that differ from the rest, so that a batch does not hide them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from agentconsole.runtime import jsontext
from interventions.controls.amounts import amounts, is_id
from interventions.models import Interrupt

CUSTOMER = "(customer)"
CHECKS = "(checks)"

_MIN_ROWS = 4
_USUAL_SHARE = 0.75
_DEVIATIONS = 5  # median absolute deviations, which an outlier cannot inflate

Mark = tuple[int, str, str]  # the row, the column and why


def find(group: Sequence[Interrupt]) -> list[dict[str, str]]:
    """Return, for each request, the arguments that stand out and why."""
    found: list[dict[str, str]] = [{} for _ in group]
    if len(group) >= _MIN_ROWS:
        for marks in (_rare_values, _far_numbers, _repeats, _rare_checks):
            for row, column, why in marks(group):
                found[row][column] = why
    return found


def columns(group: Sequence[Interrupt]) -> list[str]:
    return list(dict.fromkeys(name for each in group for name in each.args or ()))


def varying(group: Sequence[Interrupt], marks: Sequence[dict[str, str]]) -> list[str]:
    """Return the arguments that differ between rows, and so must be read row by row.

    Calls can differ even if none of them is an outlier.
    """
    usual = [each for each, marked in zip(group, marks, strict=True) if not marked]
    if len(usual) >= _USUAL_SHARE * len(group):  # otherwise too few rows agree to call them usual
        group = usual
    shown = [each.shown_args or {} for each in group]
    return [
        column
        for column in columns(group)
        if len({jsontext.digest(args.get(column)) for args in shown}) > 1
        and not _are_near(group, column)
    ]


def _are_near(group: Sequence[Interrupt], column: str) -> bool:
    """Return True if the argument is an amount in every row, and none is over twice another."""
    try:
        found = [amounts(each.shown_args or {}, each.schema).get(column) for each in group]
    except (ValueError, RecursionError):
        return False
    numbers = [each[0] for each in found if each]
    return len(numbers) == len(group) and 0 < max(numbers) <= 2 * min(numbers)


def _rare_values(group: Sequence[Interrupt]) -> Iterator[Mark]:
    shown = [each.shown_args or {} for each in group]
    for column in columns(group):
        values = [jsontext.digest(args.get(column)) for args in shown]
        [(usual, count)] = Counter(values).most_common(1)
        if count >= _USUAL_SHARE * len(group):
            why = f"Differs from {count} of the {len(group)}"
            yield from ((row, column, why) for row, value in enumerate(values) if value != usual)


def _far_numbers(group: Sequence[Interrupt]) -> Iterator[Mark]:
    by_path: dict[str, list[tuple[int, float]]] = {}
    for row, interrupt in enumerate(group):
        try:
            numbers = amounts(interrupt.shown_args or {}, interrupt.schema)
        except (ValueError, RecursionError):
            yield from ((row, name, "Too large to compare") for name in interrupt.args)
            continue
        for path, found in numbers.items():
            by_path.setdefault(path, []).extend((row, number) for number in found)
    for path, column in by_path.items():
        usual = median(number for _, number in column)
        spread = median(abs(number - usual) for _, number in column)
        reach = max(_DEVIATIONS * spread, abs(usual) / 2)
        for row, number in column:
            if len(column) >= _MIN_ROWS and abs(number - usual) > reach:
                side = "above" if number > usual else "below"
                yield (
                    row,
                    re.split(r"[.\[]| \(count\)", path)[0],
                    f"Far {side} the usual {usual:,.10g}",
                )


def _repeats(group: Sequence[Interrupt]) -> Iterator[Mark]:
    """Mark the rows that repeat a customer or an id, where most rows have their own.

    Such a repeat may be paid twice.
    """
    keys: dict[str, list[object]] = {CUSTOMER: [each.customer_id for each in group]}
    for column in filter(is_id, columns(group)):
        keys[column] = [jsontext.digest((each.shown_args or {}).get(column)) for each in group]
    for column, values in keys.items():
        counts = Counter(values)
        if len(counts) >= _USUAL_SHARE * len(group):
            for row, value in enumerate(values):
                if value and counts[value] > 1:
                    yield row, column, f"Appears {counts[value]} times"


def _rare_checks(group: Sequence[Interrupt]) -> Iterator[Mark]:
    """Mark the rows that have something to check which most rows do not have."""
    codes = [{check.code for check in each.context.checks} for each in group]
    counts = Counter(code for each in codes for code in each)
    for row, own in enumerate(codes):
        if any(len(group) - counts[code] >= _USUAL_SHARE * len(group) for code in own):
            yield row, CHECKS, "Most of the others do not have this"
