"""A JSON Schema validator that finishes in bounded time for any schema.

Every keyword checks a budget of CPU time, and those that could overrun it in one go are replaced.
"""

import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import referencing
import regex
from jsonschema import (
    Draft3Validator,
    Draft4Validator,
    Draft202012Validator,
    FormatChecker,
    ValidationError,
    validators,
)

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

SECONDS = 1.0

_MAX_REPEATS = 100_000  # compiling expands counted repeats in full
_MAX_UNEVALUATED = 2_000  # finding them takes quadratic time
_TOKEN = regex.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(\d+)(?:,\d*)?\}|.", regex.DOTALL)

_deadline: ContextVar[float] = ContextVar("validation_deadline")

Errors = Iterator[ValidationError]


class TooCostly(Exception):
    """Validation would take too long. The message names the cause."""


def dialect(schema: JsonObject) -> Any:
    """Return the validator class for the schema's dialect."""
    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    try:
        kind = validators.validator_for(schema, Draft202012Validator)
    except ValueError:  # not a URI
        return Draft202012Validator
    return Draft4Validator if kind is Draft3Validator else kind


def new_deadline() -> float:
    """Return the deadline of a budget that starts now, on this thread's CPU clock."""
    return time.thread_time() + SECONDS


def errors(schema: JsonObject, value: Any) -> Errors:
    """Yield a value's validation errors. Raises `TooCostly`. A remote `$ref` is never fetched."""
    text = jsontext.dumps(schema)
    if '"patternProperties":' in text and '"unevaluatedProperties":' in text:
        raise TooCostly("patternProperties cannot be checked together with unevaluatedProperties")
    _deadline.set(new_deadline())
    checker = _bounded(dialect(schema))(
        _without_dialects(schema), registry=referencing.Registry(), format_checker=FormatChecker()
    )
    yield from checker.iter_errors(value)


def matches(pattern: str, text: str, deadline: float) -> bool:
    """Search the text for a pattern before the deadline. Raises `regex.error` or `TooCostly`."""
    try:
        if (left := deadline - time.thread_time()) > 0:
            return compiled(pattern).search(text, timeout=left, concurrent=True) is not None
    except (TimeoutError, MemoryError):
        pass
    raise TooCostly(f"The pattern {pattern[:100]!r} takes too long to match")


@lru_cache(maxsize=64)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Compile a pattern, unless it is too large. Raises `regex.error` or `TooCostly`."""
    if _written_out_size(pattern) > _MAX_REPEATS:
        raise TooCostly(f"The pattern {pattern[:100]!r} repeats too often to be checked")
    return regex.compile(pattern, cache_pattern=False)


def _written_out_size(pattern: str) -> int:
    """Return an upper bound on a pattern's size once its counted repeats are expanded.

    Flags and comments could hide a group's end, so with those all counts are multiplied together.
    """
    nested = not regex.search(r"\(\?[a-zA-Z0-9-]*[xV#]|\[:", pattern)
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern if nested else regex.sub(r"[\s\[\]]", "", pattern)):
        if token[1]:
            last = last if nested else groups[-1]
            grown = last * max(int(token[1][:12]), 1)
            groups[-1], last = groups[-1] + grown - last, grown
        elif nested and token[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


def _without_dialects(schema: Any) -> Any:
    """Remove every `$schema`, at which jsonschema would switch to its own, unbounded class."""
    if isinstance(schema, list):
        return [_without_dialects(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_dialects(each)
        for key, each in schema.items()
        if not (key == "$schema" and isinstance(each, str))
    }


@cache
def _bounded(kind: Any) -> Any:
    plain = kind.VALIDATORS

    def additional_properties(checker: Any, wanted: Any, value: Any, schema: Any) -> Errors:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            rest = {k: v for k, v in value.items() if not any(_matches(p, k) for p in patterns)}
            named = {"properties": schema.get("properties", {})}
            yield from plain["additionalProperties"](checker, wanted, rest, named)

    keywords = plain | {
        "additionalProperties": additional_properties,
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "uniqueItems": _unique_items,
    }
    return validators.extend(kind, {name: _timed(name, keywords[name]) for name in plain})  # type: ignore[no-untyped-call]


def _timed(name: str, keyword: Callable[..., Errors | None]) -> Callable[..., Errors | None]:
    def timed(checker: Any, wanted: Any, value: Any, schema: Any) -> Errors | None:
        size = len(value) if isinstance(value, dict | list) else 0
        if _time_left() <= 0 or (name.startswith("unevaluated") and size > _MAX_UNEVALUATED):
            raise TooCostly("Checking these values against the schema takes too long")
        return keyword(checker, wanted, value, schema)

    return timed


def _time_left() -> float:
    return _deadline.get() - time.thread_time()


def _matches(pattern: str, text: str) -> bool:
    return matches(pattern, text, _deadline.get())


def _pattern(checker: Any, pattern: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"The value does not match {pattern!r}")


def _pattern_properties(checker: Any, patterns: JsonObject, value: Any, schema: Any) -> Errors:
    for name in value if isinstance(value, dict) else ():
        for pattern, wanted in patterns.items():
            if _matches(pattern, name):
                yield from checker.descend(value[name], wanted, path=name, schema_path=pattern)


def _unique_items(checker: Any, unique: bool, value: Any, schema: Any) -> Errors:
    if unique and isinstance(value, list) and len(set(map(jsontext.digest, value))) < len(value):
        yield ValidationError("The value has the same item twice")


def _multiple_of(checker: Any, unit: float, value: Any, schema: Any) -> Errors:
    """Check `multipleOf` in exact decimals. As floats, 19.99 is not a multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(unit)):
        yield ValidationError(f"The value is not a multiple of {unit}")
