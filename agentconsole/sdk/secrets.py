"""Hides the arguments that a tool marks as secret."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from agentconsole.sdk.jsontext import JsonObject

MASK = "••••••"

_SHORTEST_RECOGNISABLE = 3


def masked(args: Mapping[str, Any], secret: Collection[str]) -> JsonObject:
    return {name: MASK if name in secret else value for name, value in args.items()}


def scrubbed(text: str, args: Mapping[str, Any], secret: Collection[str]) -> str:
    """Mask secret values that a result or an error message repeats."""
    found = [leaf for name in secret for leaf in _leaves(args.get(name))]
    for leaf in sorted(found, key=len, reverse=True):
        if len(leaf) >= _SHORTEST_RECOGNISABLE:
            text = text.replace(leaf, MASK)
    return text


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
