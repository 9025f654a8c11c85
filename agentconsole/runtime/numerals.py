"""Numbers that are written as text, and the range of the numbers that the console accepts."""

import re
import sys
from decimal import Decimal, InvalidOperation

OUT_OF_RANGE = "This number is too large, or too close to zero"

_ANY_SCRIPT = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_NUMERAL = re.compile(_ANY_SCRIPT.pattern, re.ASCII)
_MOST = Decimal(sys.float_info.max)
_LEAST_EXPONENT = -324  # of the smallest float
_UNPRINTABLE: int = 10**sys.int_info.default_max_str_digits
_LEADING_ZERO = re.compile(r"[+-]?0[0-9]")


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def has_leading_zero(text: str) -> bool:
    """Return True for text like `00421`, which is more likely a code than an amount."""
    return _LEADING_ZERO.match(text) is not None


def is_in_range(number: str | Decimal) -> bool:
    """Return True if a numeral is within the range of a float.

    Written out, 1e999999999 would fill a gigabyte.
    """
    try:
        exact = Decimal(number)
    except InvalidOperation:  # an exponent too large even for Decimal
        return False
    return exact.is_finite() and exact.adjusted() >= _LEAST_EXPONENT and exact.copy_abs() <= _MOST


def is_huge_decimal(text: str) -> bool:
    """Return True if `Decimal` would read this text, such as " 1_0e999", as out of range."""
    digits = text.strip().replace("_", "")
    return _ANY_SCRIPT.fullmatch(digits) is not None and not is_in_range(digits)


def is_too_long(number: int) -> bool:
    """Return True if an integer is too long for Python to print.

    Any shorter one is accepted, since it may be a key or an id.
    """
    return abs(number) >= _UNPRINTABLE
