"""How far a later call may differ from the approved one, under a session grant.

A number may be smaller, and an id or free text may differ. Everything else must be the same,
since the console cannot tell which flag, choice or date is the safer one.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from interventions.controls.amounts import is_id
from interventions.policy.numbers import as_number

# Text that stands for an amount, a date, a duration or a flag.
_NOT_FREE_TEXT = re.compile(r"(\W*|[A-Z]{3} |PT?)\d.*|(?i:true|false|yes|no|on|off)", re.DOTALL)


@dataclass(frozen=True)
class Same:
    value: Any
    is_secret: bool = False


@dataclass(frozen=True)
class UpTo:
    most: Decimal
    schema: Schema


@dataclass(frozen=True)
class AnyId:
    kind: type


@dataclass(frozen=True)
class AnyText:
    may_be_blank: bool


@dataclass(frozen=True)
class Members:
    limits: dict[str, "Limit"]


@dataclass(frozen=True)
class Items:
    limits: list["Limit"]
    fewest: int


Limit = Same | UpTo | AnyId | AnyText | Members | Items


def of_call(args: JsonObject, schema: JsonObject, secret: Collection[str]) -> Members:
    """Derive the limits from an approved call.

    A secret argument must stay the same, since the approver never saw it.
    """
    root = Schema.of(schema)
    return Members(
        {
            name: Same(each, True) if name in secret else _limit(each, root.member(name), name)
            for name, each in args.items()
        }
    )


def allows(limit: Limit, value: Any) -> bool:
    """Return True if the value is within the limit.

    Zero, null, a blank, an empty list or a missing argument can mean "all", so none of them counts
    as smaller.
    """
    match limit:
        case Same():
            return jsontext.same(limit.value, value)
        case UpTo(most=most):
            number = as_number(value, limit.schema)
            return number is not None and (0 < number <= most or most <= number < 0)
        case AnyId():
            return type(value) is limit.kind and _is_plain_id(value)
        case AnyText():
            return isinstance(value, str) and (limit.may_be_blank or bool(value.strip()))
        case Members(limits=limits):
            if not isinstance(value, dict) or value.keys() != limits.keys():
                return False
            return all(allows(limits[name], each) for name, each in value.items())
        case Items(limits=items):
            fits = isinstance(value, list) and limit.fewest <= len(value) <= len(items)
            return fits and all(map(allows, items, value))


def in_words(limit: Limit, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each argument's path, with a description of what it may be."""
    match limit:
        case Same():
            yield path, "the same" if limit.is_secret else f"only {jsontext.dumps(limit.value)}"
        case UpTo(most=most):
            yield path, f"up to {most:f}" if most > 0 else f"negative, down to {most:f}"
        case AnyId():
            yield path, "any id"
        case AnyText():
            yield path, "any text"
        case Members():
            for name, each in limit.limits.items():
                yield from in_words(each, f"{path}.{name}" if path else name)
        case Items(limits=items):
            if limit.fewest < len(items):
                yield path, f"{limit.fewest} to {len(items)} items"
            for position, each in enumerate(items):
                yield from in_words(each, f"{path}[{position}]")


def _limit(value: Any, schema: Schema, name: str) -> Limit:
    if schema.choices:
        return Same(value)
    if isinstance(value, dict) and value:
        return Members({key: _limit(each, schema.member(key), key) for key, each in value.items()})
    if isinstance(value, list) and value:
        items = [_limit(each, schema.member(n), name) for n, each in enumerate(value)]
        # Dropping a fixed item, such as a flag or a filter, could widen the call.
        fixed = [count for count, each in enumerate(items, 1) if _has_fixed_value(each)]
        return Items(items, fewest=max([1, *fixed]))
    if is_id(name):
        return AnyId(type(value)) if _is_plain_id(value) else Same(value)
    if number := as_number(value, schema):
        return UpTo(number, schema)
    if isinstance(value, str) and schema.types <= {"string", "null"}:
        return Same(value) if _NOT_FREE_TEXT.fullmatch(value) else AnyText(not value.strip())
    return Same(value)


def _has_fixed_value(limit: Limit) -> bool:
    if isinstance(limit, Members):
        return any(map(_has_fixed_value, limit.limits.values()))
    if isinstance(limit, Items):
        return any(map(_has_fixed_value, limit.limits))
    return isinstance(limit, Same)


def _is_plain_id(value: Any) -> bool:
    """Return True for a single id, and False for a blank, a wildcard or a list in one text."""
    if isinstance(value, str):
        return not re.search("[*%?,]", value) and any(map(str.isalnum, value))
    return type(value) is int and value > 0
