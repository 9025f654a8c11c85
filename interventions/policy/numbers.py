"""Prepares JSON for conditions, in which a decimal must compare as a number."""

import functools
import json
import math
from decimal import Decimal
from typing import Any

from agentconsole.core.fields import storable
from agentconsole.runtime.jsontext import JsonObject, WrittenFloat
from agentconsole.runtime.numerals import has_leading_zero, is_in_range, is_numeral
from agentconsole.runtime.schema_walker import Schema

_ANYTHING, _NUMBERS = Schema.of({}), Schema.of({"type": "number"})


def comparable(value: Any, schema: JsonObject | None = None, at: tuple[str, ...] = ()) -> Any:
    """Convert JSON into the values that conditions compare.

    Validated arguments hold a `Decimal` as text, and the schema tells that from ordinary text.
    `at` is the place of the value in the schema.
    """
    if not schema or not isinstance(value, dict | list | tuple | str):
        return _convert(value, _ANYTHING)
    if isinstance(value, str):
        is_number = is_numeral(value) and _takes_numbers(json.dumps(schema), at)
        return _convert(value, _NUMBERS if is_number else _ANYTHING)
    return _convert(value, Schema.of(schema).at(at))


def as_number(value: Any, schema: Schema) -> Decimal | None:
    """Return the exact value of a number or a decimal's text, or None if it is neither.

    A number that is out of range also gives None.
    """
    if not (_is_decimal(value, schema) or type(value) is int or isinstance(value, float)):
        return None
    return Decimal(str(value)) if is_in_range(str(value)) else None


def read_number(text: str) -> float:
    """Parse a numeral into a float that is safe to compare. Raises `ValueError`."""
    if not (is_numeral(text) and is_in_range(text)):
        raise ValueError("not a number that can be compared")
    exact = Decimal(text)
    near = float(exact)
    # 50.000000000000000001 must not compare equal to 50. If rounding gave a shorter number, step
    # one float back toward the exact value.
    shortest = Decimal(repr(near))
    if shortest == exact:
        return near
    return math.nextafter(near, math.inf if exact > shortest else -math.inf)


@functools.lru_cache(maxsize=256)
def _takes_numbers(schema: str, at: tuple[str, ...]) -> bool:
    """Cached, since walking a schema costs several times as much as evaluating a condition."""
    return "number" in Schema.of(json.loads(schema)).at(at).types


def _is_decimal(value: Any, schema: Schema) -> bool:
    may_be = isinstance(value, str) and "number" in schema.types
    return may_be and is_numeral(value) and not has_leading_zero(value)


def _convert(value: Any, schema: Schema) -> Any:
    match value:
        case dict():
            return {storable(k): _convert(each, schema.member(k)) for k, each in value.items()}
        case list() | tuple():
            return [_convert(each, schema.member(index)) for index, each in enumerate(value)]
        case str():
            if _is_decimal(value, schema):
                return read_number(value)
            return storable(value)  # the evaluator would end the text at a NUL
        case int() if abs(value) >= 2**63:
            return read_number(str(value))
        case float() if isinstance(value, WrittenFloat) or not math.isfinite(value):
            return read_number(str(value))
    return value
