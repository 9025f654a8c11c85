"""Chooses the control for a part of a schema. What no control suits is edited as JSON."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from agentconsole.runtime.jsontext import same
from agentconsole.runtime.numerals import has_leading_zero, is_numeral
from agentconsole.runtime.schema_walker import Schema
from interventions.schema_form.text import fits_a_box

ABSENT: Any = object()


class Kind(StrEnum):
    TEXT = "text"
    INTEGER = "whole number"
    NUMBER = "number"
    DECIMAL = "decimal"  # a number that travels as text, so that it keeps every digit
    CHOICE = "choice"
    DATE = "date"
    MOMENT = "date and time"
    OBJECT = "object"
    LIST = "list"
    JSON = "JSON"


_BY_TYPE = {
    "string": Kind.TEXT,
    "integer": Kind.INTEGER,
    "number": Kind.NUMBER,
    "object": Kind.OBJECT,
    "array": Kind.LIST,
}
_BY_FORMAT = {"date": Kind.DATE, "date-time": Kind.MOMENT}
_TYPE_OF: dict[type, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}
_LIMITS = {
    "minimum": "min {}",
    "exclusiveMinimum": "over {}",
    "maximum": "max {}",
    "exclusiveMaximum": "under {}",
    "minItems": "at least {}",
    "maxItems": "at most {}",
    "maxLength": "up to {} characters",
}


@dataclass(frozen=True)
class Shape:
    kind: Kind
    schema: Schema
    nullable: bool
    may_be_text: bool = False  # a number that the schema also accepts as text

    @property
    def choices(self) -> list[Any]:
        keywords = self.schema.keywords
        listed = keywords.get("enum", [keywords["const"]] if "const" in keywords else None)
        return [True, False] if listed is None else [each for each in listed if each is not None]

    @property
    def is_yes_or_no(self) -> bool:
        return self.kind == Kind.CHOICE and all(type(each) is bool for each in self.choices)

    @property
    def hint(self) -> str:
        if self.kind == Kind.CHOICE:
            return "yes or no" if self.is_yes_or_no else f"one of {len(self.choices)}"
        limits = [words.format(at) for key, words in _LIMITS.items() if (at := self.limit(key))]
        return ", ".join(["number" if self.kind == Kind.DECIMAL else self.kind, *limits])

    def as_json(self) -> "Shape":
        return replace(self, kind=Kind.JSON)

    def limit(self, keyword: str) -> str:
        bound = self.schema.keywords.get(keyword)
        is_number = isinstance(bound, int | float) and not isinstance(bound, bool)
        return str(bound).removesuffix(".0") if is_number else ""


def shape_of(schema: Schema, value: Any) -> Shape:
    """Choose the shape for a schema. Where the schema leaves it open, the value decides."""
    options = [(each, kind) for each in schema.alternatives() for kind in _types(each)]
    real = [(each, kind) for each, kind in options if kind != "null"]
    nullable = len(real) < len(options) or None in schema.keywords.get("enum", ())
    if len(real) == 1:
        shape = Shape(_kind(*real[0], value), real[0][0], nullable)
    elif [kind for _, kind in real] == ["number", "string"]:  # as in pydantic's Decimal
        shape = _number_or_text(real[0][0], real[1][0], nullable, value)
    else:
        shape = Shape(Kind.JSON, schema, nullable)
    return shape if _can_show(shape, value) else Shape(Kind.JSON, schema, nullable)


def _number_or_text(number: Schema, text: Schema, nullable: bool, value: Any) -> Shape:
    if isinstance(value, str) and (has_leading_zero(value) or not is_numeral(value)):
        return Shape(Kind.TEXT, text, nullable)
    kind = Kind.NUMBER if _is_number(value) else Kind.DECIMAL
    return Shape(kind, number, nullable, may_be_text=True)


def _types(schema: Schema) -> list[str | None]:
    named = schema.keywords.get("type")
    return named if isinstance(named, list) else [named]


def _kind(schema: Schema, named: str | None, value: Any) -> Kind:
    keywords = schema.keywords
    name = named or ("object" if schema.names else _TYPE_OF.get(type(value)))
    if "enum" in keywords or "const" in keywords or name == "boolean":
        return Kind.CHOICE
    if (named == "object" and not schema.names) or schema.leading_items:
        return Kind.JSON
    if name == "string" and keywords.get("format") in _BY_FORMAT:
        return _BY_FORMAT[keywords["format"]]
    return _BY_TYPE.get(str(name), Kind.JSON)


def _can_show(shape: Shape, value: Any) -> bool:
    if value is ABSENT:
        return True
    if value is None:
        return shape.nullable or shape.kind not in (Kind.OBJECT, Kind.LIST)
    match shape.kind:
        case Kind.CHOICE:
            return any(same(value, each) for each in shape.choices)
        case Kind.INTEGER | Kind.NUMBER:
            return _is_number(value)
        case Kind.DECIMAL:
            return isinstance(value, str) and is_numeral(value)
        case Kind.OBJECT:
            return isinstance(value, dict)
        case Kind.LIST:
            return isinstance(value, list)
        case _:
            return isinstance(value, str) and fits_a_box(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
