"""Pairs each argument with what it would replace: a field of the record, or an item of a list."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agentconsole.runtime import numerals
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.ids import Path

_MAX_ROWS = 50
_MAX_DIFFERENCES = 6
_NEW = ("new", "to")
_OLD = ("", "old", "from", "current")
# An amount is what a call moves, not what a record's amount becomes.
_NEVER_REPLACED = {"amount", "reason", "comment"}


@dataclass(frozen=True)
class Before:
    """The value that an argument replaces, and where it stands."""

    value: Any
    path: Path
    is_argument: bool = False  # or else it is in the record


def before(name: str, args: JsonObject, record: JsonObject) -> Before | None:
    """Return the value that an argument replaces. For `new_size`, that is the value of `size`."""
    said = ids.words(name)
    stem = said[1:] if said[:1] and said[0] in _NEW else said
    if stem is not said:
        for other in args:
            if any(ids.words(other) == [*filter(None, [prefix]), *stem] for prefix in _OLD):
                return Before(args[other], (other,), is_argument=True)
    if name in _NEVER_REPLACED:
        return None
    # A call may give the parts of an address one by one, where the record nests them.
    nested = [
        ((key,), each)
        for key, each in record.items()
        if isinstance(each, dict) and len(each.keys() & args.keys()) > 1
    ]
    for path, holder in [((), record), *nested]:
        for key, value in holder.items():
            if (key == name or (stem and ids.words(key) == stem)) and _is_same_kind(
                value, args[name]
            ):
                return Before(value, (*path, key))
    return None


def is_same(old: Any, new: Any) -> bool:
    """Return True if the new value changes nothing. Fields that it omits count as kept."""
    if isinstance(old, dict) and isinstance(new, dict):
        shared = old.keys() & new.keys()
        return bool(shared) and all(is_same(old[key], new[key]) for key in shared)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_same, old, new))
    if isinstance(old, bool) or isinstance(new, bool):
        return old is new
    if numerals.is_numeral(str(old)) and numerals.is_numeral(str(new)):
        is_code = numerals.has_leading_zero(str(old)) or numerals.has_leading_zero(str(new))
        return str(old) == str(new) if is_code else Decimal(str(old)) == Decimal(str(new))
    return bool(old == new)


def pair_items(
    old: list[Any], new: list[Any], *, in_order: bool
) -> list[tuple[int | None, int | None]]:
    """Return the places of each old item and its successor. None stands for added or removed."""
    left, kept = list(range(min(len(old), _MAX_ROWS))), dict[int, int]()
    for index, item in enumerate([] if in_order else new[:_MAX_ROWS]):
        if (twin := next((at for at in left if is_same(old[at], item)), None)) is not None:
            kept[index] = twin
            left.remove(twin)
    # Items count as replaced only if as many were removed as were added.
    replaced = iter(left if len(left) == len(new) - len(kept) else [])
    pairs: list[tuple[int | None, int | None]] = [
        (kept[index] if index in kept else next(replaced, None), index) for index in range(len(new))
    ]
    paired = {at for at, _ in pairs}
    return pairs + [(at, None) for at in left if at not in paired]


def differences(old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    """Return the fields in which two records differ, without their ids."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    olds, news = dict(_flat(old)), dict(_flat(new))
    changed = [path for path in news if path in olds and not is_same(olds[path], news[path])]
    found = [
        (path[-1], olds[path], news[path])
        for path in changed
        if not ids.is_id_or_code_key(path[-1])
    ]
    return found[:_MAX_DIFFERENCES]


def _flat(record: JsonObject, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and len(path) < 2:
            yield from _flat(value, (*path, key))
        elif not isinstance(value, dict | list):
            yield (*path, key), value


def _is_same_kind(old: Any, new: Any) -> bool:
    return all(isinstance(old, kind) == isinstance(new, kind) for kind in (dict, list))
