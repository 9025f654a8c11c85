"""JSON text that any database stores, and that loses no digit."""

import hashlib
import json
import math
from decimal import Decimal
from typing import Any, Self

JsonObject = dict[str, Any]


class WrittenFloat(float):
    """A float that remembers its digits, so that `480.10` becomes exactly that `Decimal`."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number

    def __str__(self) -> str:
        return self.digits

    @property
    def is_exact(self) -> bool:
        return Decimal(self.digits) == Decimal(float.__repr__(self))


def dumps(value: Any, *, indent: int | None = None) -> str:
    """Write JSON in which NUL and lone surrogates are escaped, and NaN is a string."""
    separators = (",", ":") if indent is None else None
    try:
        text = json.dumps(
            value, ensure_ascii=False, allow_nan=False, separators=separators, indent=indent
        )
    except ValueError:
        finite = json.loads(json.dumps(value), parse_constant=str)
        text = json.dumps(finite, ensure_ascii=False, separators=separators, indent=indent)
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def loads_exactly(text: str | bytes) -> Any:
    """Read JSON from outside, keeping the digits of its numbers. Raises `ValueError`."""
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def digest(value: Any) -> str:
    """A short name for a JSON value, the same for any order of its keys."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:24]


def _finite(digits: str) -> WrittenFloat:
    number = WrittenFloat(digits)
    if not math.isfinite(number):
        raise ValueError(f"{digits[:20]} is not a finite number")
    return number
