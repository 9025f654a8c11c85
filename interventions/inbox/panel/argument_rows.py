"""Lays out a call's arguments for the panel: each value, what it names and what it replaces."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from agentconsole.runtime.jsontext import JsonObject
from interventions.context import comparison, ids
from interventions.context.call_context import IN_RECORD, CallContext, Record
from interventions.context.comparison import Before
from interventions.context.ids import Path

LINES_ON_A_SCREEN = 30
_CHARS_IN_A_LINE = 48
_LONGEST_PACKED = 20

Change = Literal["", "unchanged", "replaced", "added", "removed"]


@dataclass(frozen=True)
class Meaning:
    """The record or label that one id refers to. `id` is set if a value holds several ids."""

    record: Record | None
    label: str = ""
    id: str = ""


@dataclass(frozen=True)
class Line:
    """One value: a whole argument, or an item of a list."""

    value: Any
    change: Change = ""
    old: Any = None
    meanings: list[Meaning] = field(default_factory=list)
    differences: list[tuple[str, Any, Any]] = field(default_factory=list)

    @property
    def height(self) -> int:
        """Estimate the height in lines of text."""
        return (
            1
            + len(str(self.value)) // (2 * _CHARS_IN_A_LINE)
            + len(self.meanings)
            + len(self.differences)
        )


@dataclass(frozen=True)
class Row:
    name: str
    value: Any
    lines: list[Line]  # empty if there is nothing to add to the value
    is_packed: bool = False  # its value is an object of several short arguments
    is_tight: bool = False  # the differences of each item run on in one line

    @property
    def count(self) -> int:
        return len(self.value) if isinstance(self.value, list) else 0

    @property
    def columns(self) -> list[str]:
        """Return the keys of a list's items, if every item has the same keys in the same order.

        They can then be shown once, as column headings.
        """
        items = [e for line in self.lines for e in (line.value, line.old) if e is not None]
        is_list = self.count and all(isinstance(each, dict) for each in items)
        keys = {tuple(each) for each in items} if is_list else set()
        return list(keys.pop()) if len(keys) == 1 else []

    @property
    def is_list_of_ids(self) -> bool:
        """Return True if it lists several explained ids, which then get the card's whole width."""
        are_plain = not any(isinstance(line.value, dict | list) for line in self.lines)
        return self.count > 1 and are_plain and any(line.meanings for line in self.lines)

    @property
    def height(self) -> int:
        plain = max(self.count, 1 + len(str(self.value)) // _CHARS_IN_A_LINE)
        return self.is_list_of_ids + (sum(line.height for line in self.lines) or plain)


def rows(args: JsonObject, context: CallContext) -> list[Row]:
    changed = context.changed_record
    record = changed.fields if changed and isinstance(changed.fields, dict) else {}
    found = []
    for name, value in args.items():
        old = None if name == context.changed else comparison.before(name, args, record)
        lines = list(_lines(context, name, value, old))
        row = Row(name, value, lines)
        is_plain = not any(each.change or each.meanings for each in lines)
        found.append(Row(name, value, []) if is_plain and not _is_flat(row) else row)
    is_long = sum(row.height + bool(row.columns) for row in found) > LINES_ON_A_SCREEN * 3 // 4
    return list(_packed(found)) if is_long else found


def _packed(found: list[Row]) -> Iterator[Row]:
    """Merge consecutive short arguments and tighten lists, so that a long call fits the screen."""

    def is_short(row: Row) -> bool:
        is_plain = not (row.lines or isinstance(row.value, dict | list))
        return is_plain and len(str(row.value)) <= _LONGEST_PACKED

    for are_short, group in groupby(found, is_short):
        run = [replace(each, is_tight=each.is_list_of_ids) for each in group]
        packed = Row("", {each.name: each.value for each in run}, [], is_packed=True)
        yield from [packed] if are_short and len(run) > 1 else run


def _is_flat(row: Row) -> bool:
    """Return True if the value is a list of small objects, each of which fits on a line."""
    return bool(row.columns) and all(len(str(list(e.values()))) < 60 for e in row.value)


def _lines(context: CallContext, name: str, value: Any, old: Before | None) -> Iterator[Line]:
    old_path: Path = () if old is None else old.path if old.is_argument else (IN_RECORD, *old.path)
    if not (isinstance(value, list) and value):
        yield _line(context, (name,), value, (old_path, old.value) if old else None)
    elif old is None or not isinstance(old.value, list):
        yield from (_line(context, (name, at), each, None) for at, each in enumerate(value))
    else:
        for was, now in comparison.pair_items(old.value, value, in_order=old.is_argument):
            before = None if was is None else ((*old_path, was), old.value[was])
            if now is None and before:
                meanings = _meanings(context, *before)
                yield Line(_as_in_the_call(before[1], value[0]), "removed", meanings=meanings)
            elif now is not None:
                yield _line(context, (name, now), value[now], before, otherwise="added")


def _line(
    context: CallContext,
    path: Path,
    value: Any,
    before: tuple[Path, Any] | None,
    otherwise: Change = "",
) -> Line:
    meanings = _meanings(context, path, value)
    if before is None:
        return Line(value, otherwise, meanings=meanings)
    old_path, old = before
    if comparison.is_same(old, value):
        return Line(value, "unchanged", meanings=meanings)
    old_records = [each.record for each in _meanings(context, old_path, old) if each.record]
    new_records = [each.record for each in meanings if each.record]
    differences = []
    if old_records and new_records and old_records[0].id != new_records[0].id:
        differences = comparison.differences(old_records[0].fields, new_records[0].fields)
    if isinstance(value, dict):
        differences = [each for each in differences if each[0] not in value]
    elif differences:
        meanings = [_without(each, differences) for each in meanings]
    return Line(value, "replaced", _as_in_the_call(old, value), meanings, differences)


def _without(meaning: Meaning, differences: list[tuple[str, Any, Any]]) -> Meaning:
    """Remove from a record's summary the values that the differences already show."""
    if meaning.record is None:
        return meaning
    rest = [each for each in meaning.record.telling if all(each[1] != d[2] for d in differences)]
    return replace(meaning, record=meaning.record.model_copy(update={"telling": rest}))


def _as_in_the_call(old: Any, new: Any) -> Any:
    """Reduce an old item to the keys that the call gives for the new one."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() & new.keys():
        return {key: old[key] for key in new if key in old}
    return old


def _meanings(context: CallContext, path: Path, value: Any) -> list[Meaning]:
    is_plain = not isinstance(value, dict | list)
    inside = (
        [((), ids.as_id(value))]
        if is_plain
        else [(e.path[1:], e.value) for e in ids.mentions({"": value})]
    )
    found = [
        (named, context.record_at((*path, *rest)), context.labels.get(named or "", ""))
        for rest, named in inside
    ]
    known = [
        (named, record, label)
        for named, record, label in found
        if label or (record and record.telling)
    ]
    return [
        Meaning(record, label, (named or "") if len(known) > 1 else "")
        for named, record, label in known
    ]
