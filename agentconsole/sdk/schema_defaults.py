"""Writes a JSON Schema's defaults into arguments, so that a reviewer sees what will be used."""

from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema


def with_defaults(args: JsonObject, schema: JsonObject) -> JsonObject:
    """Fill in the schema's defaults, at every depth. A default of null is left out."""

    def fill(value: Any, place: Schema) -> Any:
        if isinstance(value, list):
            return [fill(each, place.member(index)) for index, each in enumerate(value)]
        if not isinstance(value, dict):
            return value
        sides = [each for each in place.alternatives() if _may_describe(each, value)]
        if len(sides) != 1:
            return value
        defaults = {name: sides[0].member(name).keywords.get("default") for name in sides[0].names}
        missing = {k: v for k, v in defaults.items() if k not in value and v is not None}
        return {key: fill(each, sides[0].member(key)) for key, each in value.items()} | missing

    filled: JsonObject = fill(args, Schema.of(schema))
    return filled


def _may_describe(side: Schema, value: JsonObject) -> bool:
    """Return True if this side of a union can describe the object, by its names and its tag."""
    tags = {name: side.member(name).keywords.get("const", value[name]) for name in value}
    return bool(side.names) and side.required <= value.keys() and tags == value
