"""Writes one value into a control, and reads it back."""

import json
import operator
import re
from decimal import Decimal
from typing import Any

from agentconsole.core.display.text import is_unseen
from agentconsole.sdk import jsontext
from interventions.forms.dates import read_date, read_moment
from interventions.forms.numbers import Unreadable, read_number
from interventions.forms.shapes import ABSENT, Kind, Shape

_BOUNDS = (
    ("minimum", operator.ge, "Must be {} or more"),
    ("exclusiveMinimum", operator.gt, "Must be more than {}"),
    ("maximum", operator.le, "Must be {} or less"),
    ("exclusiveMaximum", operator.lt, "Must be less than {}"),
)
_ENDS_WITHOUT_ZONE = re.compile(r"[T ][\d:.]+$")


def write(shape: Shape, value: Any) -> str:
    if value is ABSENT or value is None:
        return ""
    if shape.kind == Kind.CHOICE:
        return str([jsontext.same(value, each) for each in shape.choices].index(True))
    if shape.kind == Kind.JSON:
        text = jsontext.dumps(value, indent=2)
        return "".join(json.dumps(each)[1:-1] if is_unseen(each) else each for each in text)
    return format(Decimal(str(value)), "f") if isinstance(value, float) else str(value)


def read(shape: Shape, typed: str, original: Any) -> Any:
    """Raises `Unreadable`."""
    shown = write(shape, original)
    match shape.kind:
        case Kind.CHOICE:
            choices = {str(position): each for position, each in enumerate(shape.choices)}
            if typed not in choices:
                raise Unreadable("Choose one of these")
            return choices[typed]
        case Kind.INTEGER | Kind.NUMBER | Kind.DECIMAL:
            return _as_json(shape, _bounded(shape, read_number(typed, replacing=shown)))
        case Kind.DATE:
            return read_date(typed).isoformat()
        case Kind.MOMENT:
            return read_moment(typed, needs_zone=not _ENDS_WITHOUT_ZONE.search(shown)).isoformat()
        case Kind.JSON:
            return _read_json(typed)
        case _:  # spaces at the ends come from pasting, unless the proposal had some too
            return typed.strip() if shown == shown.strip() else typed


def _bounded(shape: Shape, number: Decimal) -> Decimal:
    for keyword, holds, message in _BOUNDS:
        if (bound := shape.limit(keyword)) and not holds(number, Decimal(bound)):
            raise Unreadable(message.format(bound))
    return number


def _as_json(shape: Shape, number: Decimal) -> int | float | str:
    digits = format(number, "f")
    if shape.kind == Kind.DECIMAL:
        return digits
    if number == number.to_integral_value():
        return int(number)
    if shape.kind == Kind.INTEGER:
        raise Unreadable("Must be a whole number")
    return _exact_float(digits)


def _exact_float(digits: str) -> float:
    number = jsontext.WrittenFloat(digits)
    if not number.is_exact:
        raise Unreadable(f"{digits[:40]} has too many digits to be kept without rounding")
    return number


def _read_json(typed: str) -> Any:
    try:
        return json.loads(
            typed, parse_float=_exact_float, parse_constant=_refuse, object_pairs_hook=_distinct
        )
    except json.JSONDecodeError as error:
        raise Unreadable(f"Not JSON, at line {error.lineno}: {error.msg}") from None
    except Unreadable:
        raise
    except (RecursionError, ValueError, ArithmeticError):
        raise Unreadable("This JSON is too deep, or one of its numbers too long") from None


def _refuse(constant: str) -> None:
    raise Unreadable(f"JSON has no {constant}")


def _distinct(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(members)) < len(members):
        raise Unreadable("A key appears twice in one object")
    return merged
