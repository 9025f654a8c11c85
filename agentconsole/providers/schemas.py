"""A tool's schema in a form that the vendors accept. Calls are checked against the original."""

from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.model import ToolSpec

_NOT_AT_THE_TOP = ("oneOf", "anyOf", "allOf", "not")
_HOLD_NAMED_SCHEMAS = {
    *("properties", "patternProperties", "dependentSchemas", "$defs", "definitions"),
}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
}


def offered_schema(tool: ToolSpec) -> JsonObject:
    """Leave out alternatives at the top, which both vendors refuse, and give arrays `items`."""
    plain = {key: each for key, each in tool.schema.items() if key not in _NOT_AT_THE_TOP}
    return {"type": "object", "properties": {}, **_with_items(plain)}


def _with_items(schema: Any) -> Any:
    """Copy a schema, or a list of them, with `items` on every array, as OpenAI requires."""
    if isinstance(schema, list):
        return [_with_items(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            copy[key] = _with_items(value)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            copy[key] = {name: _with_items(each) for name, each in value.items()}
    if isinstance(copy.get("items"), list):  # a tuple as draft 7 writes it
        copy["prefixItems"] = copy.pop("items")
        if "additionalItems" in copy:
            copy["items"] = copy.pop("additionalItems")
    types = copy.get("type")
    if "array" in (types if isinstance(types, list) else [types]) and "items" not in copy:
        copy["items"] = _any_of(copy.get("prefixItems", []))
    return copy


def _any_of(schemas: list[Any]) -> Any:
    distinct = [each for position, each in enumerate(schemas) if each not in schemas[:position]]
    if len(distinct) > 1:
        return {"anyOf": distinct}
    return distinct[0] if distinct else {}
