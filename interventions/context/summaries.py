"""Summarises a record by choosing its most informative fields."""

from collections.abc import Iterator
from typing import Any

from agentconsole.runtime import numerals
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.transcript import leaves

_MAX_CHARS = 84
BRIEF = 44
_LONGEST_CHEAP_LABEL = 10
_MAX_VALUE_CHARS = 40
_NAMES = {"name", "title", "label", "subject", "description"}
_STATES = {"status", "state", "available", "active"}

Field = tuple[str, Any]  # the label is empty where the value speaks for itself


def fields(
    record: Any,
    args: JsonObject,
    *,
    beside: JsonObject | None = None,
    parent: JsonObject | None = None,
    own_id: str = "",
    room: int = _MAX_CHARS,
) -> list[Field]:
    """Return as many fields as fit in `room` characters, in the record's order.

    `beside` holds the arguments that are shown next to the id, so they are not repeated.
    """
    if not isinstance(record, dict):
        text = " ".join(str(record).split())
        return [("", text if len(text) <= _MAX_CHARS else f"{text[: _MAX_CHARS - 1]}…")]
    beside = beside or {}
    said = {str(each) for each in leaves(args)}
    found = list(_flatten(record, said))
    if not any(_is_name(path) for path, _ in found):  # a variant is named by its product
        found[:0] = [
            ((k,), v) for k, v in (parent or {}).items() if k in _NAMES and isinstance(v, str)
        ][:1]
    chosen = dict[int, Field]()
    for index in sorted(range(len(found)), key=lambda at: _rank(*found[at], said)):
        path, value = found[index]
        label = (
            ""
            if _speaks_for_itself(path, value)
            else " ".join(path[-2:] if path[-1] in said else path[-1:])
        )
        size = len(label) + len(str(value)) + 3
        is_repeat = isinstance(value, str) and beside.get(path[-1]) == value
        if (
            size <= room
            and not is_repeat
            and not (isinstance(value, str) and len(value) > 5 and value in own_id)
        ):
            chosen[index], room = (label, value), room - size
    if own_id and not chosen:  # a field that only repeats the id still shows that it was found
        return fields(record, args, beside=beside, parent=parent, room=room)
    return [chosen[index] for index in sorted(chosen)]


def as_text(chosen: list[Field]) -> str:
    return " · ".join(f"{label} {_written(value)}".strip() for label, value in chosen)


def _written(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _flatten(record: JsonObject, said: set[str]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in list(record.items())[:60]:
        if isinstance(value, dict):
            # Of a table such as prices by class, only the entry that the call selects matters.
            selected = [name for name in value if name in said] or list(value)[:8]
            yield from (
                ((key, name), value[name]) for name in selected if _is_short(name, value[name])
            )
        elif _is_short(key, value):
            yield (key,), value


def _is_short(key: str, value: Any) -> bool:
    is_scalar = isinstance(value, str | int | float) and value != ""
    return is_scalar and len(str(value)) <= _MAX_VALUE_CHARS and not ids.is_id_key(key)


def _is_name(path: tuple[str, ...]) -> bool:
    return not _NAMES.isdisjoint(ids.words(path[-1]))


def _rank(path: tuple[str, ...], value: Any, said: set[str]) -> int:
    if _is_name(path):
        return 0
    if not _STATES.isdisjoint(ids.words(path[-1])[-1:]):
        return 1
    if path[-1] in said:
        return 1 if len(path[0]) <= _LONGEST_CHEAP_LABEL else 3
    if len(path) == 1:
        return 4 if isinstance(value, str) and len(value) > 16 else 2
    return 3


def _speaks_for_itself(path: tuple[str, ...], value: Any) -> bool:
    if not isinstance(value, str) or numerals.is_numeral(value):
        return False
    return value.lower() not in ("yes", "no", "true", "false", "none")
