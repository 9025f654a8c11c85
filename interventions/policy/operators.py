"""CEL's comparisons and arithmetic, changed so that a number works as one however it arrived.

Facts and metadata from other programs often hold amounts as text. Plain CEL orders "1000.00"
before "900.00", and finds "0.00" unequal to 0. Here a numeral is read as a number, and where text
could mean either, the condition fails, so that a person is asked.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import regex

from agentconsole.runtime.numerals import has_leading_zero, is_in_range, is_numeral
from interventions.policy.numbers import read_number

# Matches an amount as people write it, such as "$1,000" or "12,50 EUR". Such text is only
# recognised, and never read as a number.
_AMOUNT = regex.compile(
    r"\s*[+-]?(\p{Sc} ?|[A-Z]{3} )?[+-]?\d++([.,'_\s]\d{3})*([.,]\d+)?( ?[\p{Sc}%]| [A-Z]{3})?\s*"
)
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}")
_ORDERED = (str, bool, bytearray, datetime, timedelta)
_NOT_A_NUMBER = "text was used as a number"


class Undecidable(Exception):
    """An operator has no safe result for its operands.

    The message is for a reviewer. It never holds a value, since an argument may be secret.
    """


def equal(left: Any, right: Any) -> bool:
    if _is_number(left) and _is_number(right):
        return bool(left == right)
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, str) and isinstance(right, str):
        if left != right and _is_readable(left) and _is_readable(right):
            _refuse_if_same_number(left, right)
        return left == right
    if _is_number(left) and isinstance(right, str):
        return _equals_text(left, right)
    if _is_number(right) and isinstance(left, str):
        return _equals_text(right, left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def is_in(item: Any, among: Any) -> bool:
    if not isinstance(among, list | dict):
        raise _mismatch("in", item, among)
    if isinstance(item, str) and ((is_listed := item in among) or not _is_amount(item)):
        return is_listed
    return any(equal(item, each) for each in among)


def order(sign: str, holds: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if _is_number(left) and _is_number(right) and not math.isnan(left + right):
        return holds(left, right)
    if isinstance(left, str) and isinstance(right, str):
        is_about_dates = _DATE.match(left) or _DATE.match(right)  # as in day >= "2030"
        if is_about_dates or not (_is_amount(left) or _is_amount(right)):
            return holds(left, right)
    if _is_number_or_text(left) and _is_number_or_text(right):
        return holds(_exact(left), _exact(right))
    if type(left) is type(right) and isinstance(left, _ORDERED):
        return holds(left, right)
    raise _mismatch(sign, left, right)


def add(left: Any, right: Any) -> Any:
    if isinstance(left, str) and isinstance(right, str):
        if not (is_numeral(left) and is_numeral(right)) or left.endswith("."):
            return left + right
        if "." not in left + right:
            raise Undecidable("+ could add two numerals or join them, so convert with double()")
    return calculate(operator.add, left, right)


def calculate(apply: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    result = apply(_operand(left), _operand(right))
    if isinstance(result, int) and abs(result) >= 2**63:
        raise Undecidable("a result is out of range")
    return result


def divide(left: float, right: float) -> float:
    """Divide and keep the remainder, which CEL drops when it divides two whole numbers."""
    if right == 0:
        raise Undecidable("it divided by zero")
    is_whole = isinstance(left, int) and isinstance(right, int) and left % right == 0
    return left // right if is_whole else left / right


def _equals_text(number: float, text: str) -> bool:
    if has_leading_zero(text) and _is_readable(text):
        _refuse_if_same_number(number, text)
    return _is_amount(text) and _exact(number) == _exact(text)


def _refuse_if_same_number(left: float | str, right: str) -> None:
    if _exact(left) == _exact(right):
        raise Undecidable("two values are the same as numbers but differ as text")


def _exact(side: float | str) -> Decimal:
    if isinstance(side, str) and not _is_readable(side):
        raise Undecidable(_NOT_A_NUMBER)
    return Decimal(side if isinstance(side, str) else repr(side))


def _operand(side: Any) -> Any:
    return read_number(str(_exact(side))) if isinstance(side, str) else side


def _is_readable(text: str) -> bool:
    return is_numeral(text) and is_in_range(text)


def _is_amount(text: str) -> bool:
    return is_numeral(text) or _AMOUNT.fullmatch(text) is not None


def _is_number(side: Any) -> bool:
    return type(side) in (int, float)


def _is_number_or_text(side: Any) -> bool:
    return type(side) in (int, float, str)


def _mismatch(sign: str, *sides: Any) -> Undecidable:
    words = {str: "text", dict: "an object", list: "a list", bool: "a boolean", type(None): "null"}
    words |= {datetime: "a time", timedelta: "a duration"}
    kinds = ("a number" if _is_number(s) else words.get(type(s), "another type") for s in sides)
    return Undecidable(f"{sign} cannot be applied to {' and '.join(kinds)}")
