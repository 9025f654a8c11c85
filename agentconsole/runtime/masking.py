"""Hides the arguments that a tool marks as secret."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

MASK = "••••••"

_SHORTEST_RECOGNISABLE = 3


def mask_arguments(args: Mapping[str, Any], secret: Collection[str]) -> JsonObject:
    return {name: MASK if name in secret else value for name, value in args.items()}


def mask_in_text(text: str, args: Mapping[str, Any], secret: Collection[str]) -> str:
    """Mask secret values that a result or an error message repeats."""
    leaves = [leaf for name in secret for leaf in _leaves(args.get(name))]
    found = [s for leaf in leaves if len(leaf) >= _SHORTEST_RECOGNISABLE for s in _spellings(leaf)]
    for spelling in sorted(found, key=len, reverse=True):
        text = text.replace(spelling, MASK)
    return text


def mask_in_value(value: Any, args: Mapping[str, Any], secret: Collection[str]) -> Any:
    """Mask secret values wherever a JSON value repeats them. The value keeps its shape."""
    if not secret or value is None or isinstance(value, bool):
        return value
    if isinstance(value, dict):
        return {
            mask_in_text(str(key), args, secret): mask_in_value(each, args, secret)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [mask_in_value(each, args, secret) for each in value]
    text = mask_in_text(str(value), args, secret)
    return value if text == str(value) else text


def _spellings(leaf: str) -> list[str]:
    """Return the ways that a secret may be written: plain, or escaped by JSON or `repr`."""
    return [leaf, *(write(leaf)[1:-1] for write in (jsontext.dumps, json.dumps, repr))]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
