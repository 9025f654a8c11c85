"""Writes one value into a control, and reads it back."""

import json
import operator
import re
from decimal import Decimal
from typing import Any

from agentconsole.core.display.text import is_unseen
from agentconsole.runtime import jsontext
from agentconsole.runtime.numerals import has_leading_zero, is_in_range, is_numeral
from interventions.schema_form.dates import iso_moment, read_date
from interventions.schema_form.numbers import Unreadable, read_number
from interventions.schema_form.shapes import ABSENT, Kind, Shape
from interventions.schema_form.text import with_line_breaks_of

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
    """Parse the text of a control into a value. Raises `Unreadable`.

    Text that already fits the schema is kept as it was typed.
    """
    match shape.kind:
        case Kind.CHOICE:
            choices = {str(position): each for position, each in enumerate(shape.choices)}
            if typed not in choices:
                raise Unreadable("Choose one of these")
            return choices[typed]
        case Kind.INTEGER | Kind.NUMBER | Kind.DECIMAL:
            return _read_numeric(shape, typed.strip(), original)
        case Kind.DATE:
            return read_date(typed).isoformat()
        case Kind.MOMENT:
            needs_zone = not _ENDS_WITHOUT_ZONE.search(write(shape, original))
            return iso_moment(typed, needs_zone=needs_zone)
        case Kind.JSON:
            return _read_json(typed)
        case _:
            return with_line_breaks_of(write(shape, original), typed)


def _read_numeric(shape: Shape, typed: str, original: Any) -> Any:
    shown = write(shape, original)
    try:
        number = read_number(typed, replacing=shown, is_whole=shape.kind == Kind.INTEGER)
    except Unreadable:
        # Accept words only if the schema lists both types. An `anyOf` of the two may be a Decimal,
        # which takes no words.
        if shape.schema.types >= {"number", "string"} and any(map(str.isalpha, typed)):
            return typed
        raise
    _require_bounds(shape, number)
    is_code = shape.may_be_text and has_leading_zero(typed)
    if not is_code and is_numeral(shown) and is_in_range(shown) and number == Decimal(shown):
        return original  # 1249 for 1249.00 is no change
    if is_numeral(typed) and (is_code or shape.kind == Kind.DECIMAL):
        return typed
    return _as_json(shape, number)


def _require_bounds(shape: Shape, number: Decimal) -> None:
    for keyword, holds, message in _BOUNDS:
        if (bound := shape.limit(keyword)) and not holds(number, Decimal(bound)):
            raise Unreadable(message.format(bound))


def _as_json(shape: Shape, number: Decimal) -> int | float | str:
    digits = format(number, "f")
    if shape.kind == Kind.DECIMAL:
        return digits
    if shape.kind == Kind.NUMBER and "." in digits:
        return _exact_float(digits)
    if number != number.to_integral_value():
        raise Unreadable("Must be a whole number")
    return int(number)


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
