"""Reads a call's arguments beside their JSON Schema."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, TypeAdapter

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import InvalidArguments

_FORMATS: dict[str, TypeAdapter[Any]] = {
    "date-time": TypeAdapter(datetime),
    "time": TypeAdapter(time),
    "duration": TypeAdapter(timedelta),
    "uuid": TypeAdapter(UUID),
    "uri": TypeAdapter(AnyUrl),
    "path": TypeAdapter(Path),
}


def respelled(args: JsonObject, like: JsonObject, schema: JsonObject) -> JsonObject:
    """Write each value as `like` does where it means the same, as with `480` and `480.0`."""

    def spell(value: Any, other: Any, place: Schema) -> Any:
        if isinstance(value, dict) and isinstance(other, dict):
            return {k: spell(v, other.get(k), place.member(k)) for k, v in value.items()}
        if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
            if True in place.values_of("uniqueItems") and _sorted(value) == _sorted(other):
                return other
            return [spell(each, other[i], place.member(i)) for i, each in enumerate(value)]
        return other if _means_the_same(value, other, place) else value

    spelled: JsonObject = spell(args, like, Schema.of(schema))
    return spelled


def admitting(schema: JsonObject, args: JsonObject) -> JsonObject:
    """Widen the schema to take validated arguments, which the console would else refuse.

    `remark: str = None` gives a null, and a hook or a validator may give anything.
    """
    if _misfits(args, schema):
        schema = _with_nullable_defaults(schema)
    if not (misfits := _misfits(args, schema)):
        return schema
    known = schema.get("properties", {})
    widened = {
        name: {"anyOf": [known[name], {"const": value}]} if name in known else {"const": value}
        for name, value in args.items()
        if name in misfits or name not in known
    }
    required = [name for name in schema.get("required", ()) if name in args]
    return schema | {"properties": known | widened, "required": required}


def _means_the_same(value: Any, other: Any, place: Schema) -> bool:
    kinds = {type(value), type(other)}
    if kinds <= {int, float}:
        return bool(value == other)
    try:
        if kinds <= {int, float, str} and {"number", "string"} <= place.types:  # a decimal
            return str in kinds and len(kinds) == 2 and Decimal(str(value)) == Decimal(str(other))
        formats = [_FORMATS[each] for each in place.values_of("format") if each in _FORMATS]
        return kinds == {str} and any(
            each.validate_python(value) == each.validate_python(other) for each in formats
        )
    except (ValueError, ArithmeticError):
        return False


def _sorted(items: list[Any]) -> list[str]:
    return sorted(map(jsontext.digest, items))


def _misfits(args: JsonObject, schema: JsonObject) -> set[str | int]:
    """Name the arguments that do not fit. An error about all of them has the name ""."""
    try:
        schemas.validate(args, schema)
    except InvalidArguments as invalid:
        return {each.path[0] if each.path else "" for each in invalid.errors}
    return set()


def _with_nullable_defaults(part: Any) -> Any:
    if isinstance(part, list):
        return [_with_nullable_defaults(each) for each in part]
    if not isinstance(part, dict):
        return part
    inner = {k: v if k == "default" else _with_nullable_defaults(v) for k, v in part.items()}
    if inner.get("default", ...) is None and "anyOf" not in inner:
        labels = {
            key: inner.pop(key) for key in ("default", "title", "description") if key in inner
        }
        return labels | {"anyOf": [inner, {"type": "null"}]}
    return inner
