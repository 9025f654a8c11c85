"""Prepares JSON for conditions, in which a decimal must compare as a number."""

import math
import re
from decimal import Decimal
from typing import Any

from agentconsole.core.fields import storable
from agentconsole.sdk.jsontext import JsonObject

_NUMERAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
_DEEPEST_REFERENCE = 8


def comparable(value: Any, schema: JsonObject | None = None) -> Any:
    """Settled JSON holds a `Decimal` as text. The schema tells it from text that is text."""
    root = schema or {}
    return _convert(value, shapes(root, root), root)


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


def shapes(schema: Any, root: JsonObject, depth: int = 0) -> list[JsonObject]:
    """The alternatives that a schema allows, with its local references followed."""
    if not isinstance(schema, dict) or depth > _DEEPEST_REFERENCE:
        return []
    inner = [each for key in ("anyOf", "oneOf", "allOf") for each in _listed(schema.get(key))]
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, dict) else None
        return [schema, *shapes(target, root, depth + 1)]
    return [schema, *(shape for each in inner for shape in shapes(each, root, depth + 1))]


def member_shapes(outer: list[JsonObject], key: str | int, root: JsonObject) -> list[JsonObject]:
    """The shapes of an object's property, or of a list's item."""
    return [each for shape in outer for each in shapes(_member(shape, key), root)]


def types_of(alternatives: list[JsonObject]) -> set[str]:
    named = [shape["type"] for shape in alternatives if "type" in shape]
    return {str(kind) for each in named for kind in (each if isinstance(each, list) else [each])}


def _member(shape: JsonObject, key: str | int) -> Any:
    if isinstance(key, int):
        leading = _listed(shape.get("prefixItems"))
        return leading[key] if key < len(leading) else shape.get("items")
    properties = shape.get("properties")
    if isinstance(properties, dict) and key in properties:
        return properties[key]
    return shape.get("additionalProperties")


def _convert(value: Any, allowed: list[JsonObject], root: JsonObject) -> Any:
    match value:
        case dict():
            return {
                storable(key): _convert(each, member_shapes(allowed, key, root), root)
                for key, each in value.items()
            }
        case list() | tuple():
            return [
                _convert(each, member_shapes(allowed, index, root), root)
                for index, each in enumerate(value)
            ]
        case str():
            if "number" in types_of(allowed) and is_numeral(value):
                return read_number(value)
            return storable(value)  # the evaluator would end the text at a NUL
        case int() if abs(value) >= 2**63:
            return read_number(str(value))
        case float():
            return read_number(str(value))
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
