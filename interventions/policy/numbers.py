"""Prepares JSON for conditions, in which a decimal must compare as a number."""

import math
import re
from decimal import Decimal
from typing import Any

from agentconsole.core.fields import storable
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.schema_walker import Schema

_NUMERAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")


def comparable(value: Any, schema: JsonObject | None = None) -> Any:
    """Settled JSON holds a `Decimal` as text. The schema tells it from text that is text."""
    return _convert(value, Schema.of(schema or {}))


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def read_number(text: str) -> float:
    """Raises `ValueError`."""
    exact = Decimal(text) if is_numeral(text) else None
    if exact is None or not math.isfinite(near := float(exact)):
        raise ValueError("text was used as a number")
    # 50.000000000000000001 must not pass for 50, so rounding never lands on a shorter number.
    shortest = Decimal(repr(near))
    if shortest == exact:
        return near
    return math.nextafter(near, math.inf if exact > shortest else -math.inf)


def _convert(value: Any, schema: Schema) -> Any:
    match value:
        case dict():
            return {storable(k): _convert(each, schema.member(k)) for k, each in value.items()}
        case list() | tuple():
            return [_convert(each, schema.member(index)) for index, each in enumerate(value)]
        case str():
            if "number" in schema.types and is_numeral(value):
                return read_number(value)
            return storable(value)  # the evaluator would end the text at a NUL
        case int() if abs(value) >= 2**63:
            return read_number(str(value))
        case float():
            return read_number(str(value))
    return value
