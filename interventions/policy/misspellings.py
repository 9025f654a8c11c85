"""Finds the names and values in an expression that can never be right."""

import re
from collections.abc import Collection, Iterator
from dataclasses import fields

from agentconsole.core.display.spelling import nearest
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.numerals import is_numeral
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk.context import Customer
from interventions.policy import conditions, evaluation, times, variables

_TEXT = r"""\s*["']([^"'\\]{1,100})["']\s*\)"""
_ZONE = re.compile(rf"(?:\.get[A-Z]\w+\(|\btimestamp\([^(),]+,){_TEXT}")
_DURATION = re.compile(rf"\bduration\({_TEXT}")


def in_customer(source: str) -> Iterator[str]:
    known = [field.name for field in fields(Customer)]
    for name, *_ in conditions.paths(source, "customer"):
        if name not in known:
            yield f"A customer has no {name!r}. {nearest(name, known, 'fields')}"


def in_times(source: str) -> Iterator[str]:
    for name in _ZONE.findall(source):
        if times.find_zone(name) is None:
            close = {each.lower(): each for each in times.zone_names()}.get(name.lower())
            example = close or "Europe/Berlin"
            yield f"There is no time zone {name!r}. Write it like {example!r} or '+02:00'."
    for text in _DURATION.findall(source):
        try:
            evaluation.holds("duration(text) == duration(text)", {"text": text})
        except evaluation.ConditionFailed:
            yield f"duration() cannot read {text!r}. It takes h, m and s, so 7 days are '168h'."


def in_names(source: str, variable: str, known: Collection[str]) -> Iterator[str]:
    """Check the names that `tool` or `agent` is compared with."""
    for _, name in conditions.equalities(source, variable):
        if name not in known and variables.reads(source, variable):
            hint = nearest(str(name), known, f"{variable}s")
            yield f"This rule is about no {variable} named {name!r}. {hint}"


def in_arguments(
    source: str, owner: str, schema: JsonObject, if_has: bool = False
) -> Iterator[tuple[str, str]]:
    """Yield each argument or literal in an expression that the schema rules out, with a message.

    With `if_has`, an argument that the condition tests with `has()` need not exist.
    """
    root, named = Schema.of(schema), conditions.paths(source, "args")
    tested = {path[0] for path, is_tested in named.items() if is_tested and if_has}
    for path in named:
        for depth, name in enumerate(path):
            known = _closed_names(root.at(path[:depth]))
            if known is not None and name not in known and path[0] not in tested:
                wrong = ".".join(path[: depth + 1])
                hint = nearest(name, known, "arguments")
                yield ".".join(path), f"{owner} has no argument {wrong!r}. {hint}"
                break
    if (arguments := _closed_names(root)) is not None:
        records = conditions.paths(source, "records") if variables.reads(source, "records") else {}
        tested |= {path[0] for path, is_tested in records.items() if is_tested and if_has}
        for name in dict.fromkeys(path[0] for path in records):
            if name not in arguments and name not in tested:
                hint = nearest(name, arguments, "arguments")
                yield name, f"{owner} has no argument {name!r}, so there is no such record. {hint}"
    for path, literal in conditions.equalities(source, "args"):
        allowed, argument = root.at(path), ".".join(path)
        kinds = allowed.types - {"null"}
        parts = (part.contents for part in allowed.possible)
        texts = [shape for shape in parts if shape.get("type") == "string"]
        if isinstance(literal, float):
            if kinds == {"string"}:
                yield argument, f"{argument} is text. Put the value in quotes."
        elif kinds == {"integer"} or ("number" in kinds and is_numeral(literal)):
            yield argument, f"{argument} is a number. Write the value without quotes."
        elif texts and all("enum" in shape for shape in texts):
            choices = [str(each) for shape in texts for each in shape["enum"]]
            if literal not in choices:
                hint = nearest(literal, choices, "choices")
                yield argument, f"{argument} is never {literal!r}. {hint}"


def _closed_names(allowed: Schema) -> list[str] | None:
    """Return the only field names that the schema allows, or None if it allows any name."""
    if not (allowed.names or "object" in allowed.types):
        return [] if allowed.types else None
    is_open = any(
        "object" in each.types and each.takes_other_names for each in allowed.alternatives()
    )
    return None if is_open or allowed.takes_other_names else allowed.names
