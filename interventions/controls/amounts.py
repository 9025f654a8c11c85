"""Flattens a call's arguments, for comparing them with another call's."""

import re
from collections.abc import Iterator
from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from interventions.policy.numbers import comparable

_ID = re.compile(r"((^|_)(ids?|IDS?)|[a-z0-9]I[dD]s?|^Id|^UUID)$")


def amounts(args: JsonObject, schema: JsonObject) -> dict[str, list[float]]:
    """Return the numbers in the arguments and the lengths of their lists, by path.

    Ids are left out. Raises `ValueError` for a number too large to compare.
    """
    found: dict[str, list[float]] = {}
    for path, number in _walk(comparable(args, schema), ""):
        if not is_id(path):
            found.setdefault(path, []).append(number)
    return found


def is_id(path: str) -> bool:
    name = path.rpartition(".")[2].removesuffix("[]")
    return _ID.search(name) is not None


def _walk(value: Any, path: str) -> Iterator[tuple[str, float]]:
    match value:
        case bool():
            return
        case int() | float():
            yield path, value
        case dict():
            for key, each in value.items():
                yield from _walk(each, f"{path}.{key}" if path else key)
        case list():
            yield f"{path} (count)", len(value)
            for each in value:
                yield from _walk(each, f"{path}[]")
