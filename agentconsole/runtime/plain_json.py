"""Turns whatever user code returns into plain JSON, for a model, a rule or a person to read."""

from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Real
from typing import Any

from pydantic import RootModel
from pydantic_core import to_jsonable_python

from agentconsole.runtime import jsontext, numerals


def jsonable(value: Any) -> Any:
    """Convert a value to plain JSON. What JSON has no form for becomes text."""
    return _converted(value, _leaf)


def as_text(value: Any) -> str:
    """Return a `str` as it is, and anything else as JSON text."""
    return value if isinstance(value, str) else jsontext.dumps(jsonable(value))


def as_facts(value: Any) -> Any:
    """Convert a value to JSON in which numbers stay numbers at any depth.

    Facts have no schema that could say which text is a decimal.
    """
    return _converted(value, _fact)


def _converted(value: Any, leaf: Callable[[Any], Any]) -> Any:
    # Walked here because pydantic refuses lone surrogates, which tool output does contain.
    def walk(part: Any) -> Any:
        if type(part) is int and numerals.is_too_long(part):
            return f"{Decimal(part):.17E}"
        if part is None or type(part) in (str, int, float, bool, jsontext.WrittenFloat):
            return part
        if isinstance(part, Mapping):
            return {as_text(jsonable(key)): walk(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return [walk(each) for each in part]
        plain = leaf(part)
        return walk(plain) if type(plain) in (dict, list, int) else plain

    try:
        return walk(value)
    except RecursionError:  # it contains itself
        return str(value)


def _leaf(value: Any) -> Any:
    try:
        return to_jsonable_python(value, fallback=str, bytes_mode="base64")
    except ValueError:
        return str(value)


def _fact(value: Any) -> Any:
    return _with_numbers(_leaf(value), value)


def _with_numbers(plain: Any, original: Any) -> Any:
    """Turn back into numbers the texts that pydantic made of the original's numbers."""
    if isinstance(original, Enum | RootModel):
        return _with_numbers(plain, original.value if isinstance(original, Enum) else original.root)
    if isinstance(plain, str):
        return _number(plain, original)
    if not isinstance(plain, dict | list):
        return plain
    if isinstance(plain, dict) and not isinstance(original, Mapping):
        return {key: _with_numbers(each, _attribute(original, key)) for key, each in plain.items()}
    parts = original.values() if isinstance(original, Mapping) else original
    if not isinstance(parts, Collection) or len(parts) != len(plain):
        return plain
    if isinstance(plain, list):
        return list(map(_with_numbers, plain, parts))
    return dict(zip(plain, map(_with_numbers, plain.values(), parts), strict=True))


def _attribute(original: Any, key: str) -> Any:
    fields = getattr(type(original), "__pydantic_fields__", {})
    name = next((name for name, field in fields.items() if field.serialization_alias == key), key)
    return getattr(original, name, None)


def _number(text: str, original: Any) -> Any:
    """Convert a number's text back to a number.

    One that is out of range stays text, so that only a rule that uses it fails.
    """
    if not isinstance(original, Decimal | Real):
        return text
    if isinstance(original, Fraction):
        text = str(Decimal(original.numerator) / original.denominator)
    if not (numerals.is_numeral(text) and numerals.is_in_range(text)):
        return text
    digits = format(Decimal(text), "f")
    return jsontext.WrittenFloat(digits) if "." in digits else int(digits)
