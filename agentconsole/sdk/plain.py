"""Turns whatever user code returns into plain JSON, for a model, a rule or a person to read."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from agentconsole.sdk import jsontext


def jsonable(value: Any) -> Any:
    """What JSON has no form for becomes text."""
    return _converted(value, _leaf)


def as_text(value: Any) -> str:
    """A `str` as it is, and anything else as JSON."""
    return value if isinstance(value, str) else jsontext.dumps(jsonable(value))


def as_facts(value: Any) -> Any:
    """Facts have no schema to say that a string is a decimal, so a decimal stays a number."""
    return _converted(value, _fact)


def _converted(value: Any, leaf: Callable[[Any], Any]) -> Any:
    # Walked here because pydantic refuses lone surrogates, which tool output does contain.
    def walk(part: Any) -> Any:
        if part is None or type(part) in (str, int, float, bool):
            return part
        if isinstance(part, Mapping):
            return {as_text(jsonable(key)): walk(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return [walk(each) for each in part]
        return leaf(part)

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
    if not (isinstance(value, Decimal) and value.is_finite()):
        return _leaf(value)
    digits = format(value, "f")
    return jsontext.WrittenFloat(digits) if "." in digits else int(value)
