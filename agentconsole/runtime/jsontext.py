"""JSON text that any database stores, and that loses no digit."""

import functools
import hashlib
import json
import math
import re
from decimal import Decimal
from typing import Any, Self

JsonObject = dict[str, Any]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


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

    @property
    def is_json(self) -> bool:
        return math.isfinite(self) and _NUMBER.fullmatch(self.digits) is not None


def dumps(value: Any, *, indent: int | None = None) -> str:
    """Write JSON in which NUL and lone surrogates are escaped, and NaN is a string."""
    encode = _encoder(indent).encode
    try:
        text = encode(value)
    except ValueError:
        text = encode(json.loads(json.dumps(value), parse_constant=str))
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def dumps_exactly(value: Any) -> str:
    """Like `dumps`, but a `WrittenFloat` keeps its digits: `480.00` does not become `480.0`."""
    if not _has_digits_to_keep(value):
        return dumps(value)
    if isinstance(value, dict):
        members = [f"{dumps(str(key))}:{dumps_exactly(each)}" for key, each in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps_exactly, value)) + "]"
    return str(value)


def loads_exactly(text: str | bytes) -> Any:
    """Read JSON from outside, keeping the digits of its numbers. Raises `ValueError`."""
    try:
        return json.loads(text, parse_float=_finite, parse_int=_whole, parse_constant=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def digest(value: Any) -> str:
    """Return a short hash of a JSON value, which is the same for any order of its keys."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:24]


def same(one: Any, other: Any) -> bool:
    """Compare two JSON values. Python counts `True` equal to 1, and JSON does not."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _has_digits_to_keep(value: Any) -> bool:
    parts = [value]
    while parts:
        part = parts.pop()
        if isinstance(part, dict):
            parts += part.values()
        elif isinstance(part, list | tuple):
            parts += part
        elif isinstance(part, WrittenFloat) and part.is_json:
            return True
    return False


@functools.cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    separators = (",", ":") if indent is None else None
    return json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=separators, indent=indent
    )


def _finite(digits: str) -> WrittenFloat:
    number = WrittenFloat(digits)
    if math.isinf(number) and digits[-1].isdigit():
        raise ValueError(f"the number {digits[:20]} is too large")
    if not math.isfinite(number):
        raise ValueError(f"{digits[:20]} is not a finite number")
    return number


def _whole(digits: str) -> int:
    try:
        return int(digits)
    except ValueError:
        raise ValueError(f"a number of {len(digits):,} digits is too large") from None
