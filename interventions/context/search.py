"""Finds the record that an id names among a session's earlier results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain, islice
from typing import Any

from agentconsole.runtime import jsontext
from agentconsole.runtime.embedded_json import parse
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.ids import Mention
from interventions.context.transcript import PastCall, Transcript, leaves

_MAX_NODES = 300_000
_MAX_MATCHES = 200  # for one id
_MAX_TEXT_RECORD = 2_000
_SAME_SHAPE = 0.6
_ACKNOWLEDGEMENTS = {"ok", "true", "success", "done", "saved", "noted", "recorded"}


class Strength(IntEnum):
    REFERS = 0  # it is another thing's record, as an order is to its customer's id
    LISTED = 1  # it stands in a list inside a result
    IS_IT = 2


@dataclass(frozen=True)
class Match:
    fields: Any  # an object, or the text that a lookup or a mapping gave
    source: PastCall
    strength: Strength
    key: str = ""  # the field that holds the id, if one does
    place: str = ""  # the name that the record stands under
    parent: JsonObject = field(default_factory=dict)
    among: Any = None  # the list or the mapping that holds it


@dataclass(frozen=True)
class Found:
    match: Match
    rivals: int  # other matches that cannot be the same record
    elsewhere: Match | None  # the newest match of another shape, such as a line in a history


class Search:
    """Looks for several ids in one pass over the results that hold any of them."""

    def __init__(self, transcript: Transcript, wanted: set[str]) -> None:
        self._wanted = wanted
        self._matches: defaultdict[str, list[Match]] = defaultdict(list)
        self._nodes_left = _MAX_NODES
        spellings = {*wanted, *(jsontext.dumps(each)[1:-1] for each in wanted)}
        needs_parsing = any(not each.isascii() for each in wanted)  # it may be escaped
        for call in transcript.newest_first if wanted else ():
            if call.has_succeeded:
                self._add_lookup(call)
                if needs_parsing or any(each in call.text for each in spellings):
                    for root in call.data:
                        self._add_inside(call, root)

    def find(self, mention: Mention) -> Found | None:
        """Take the newest match that has the shape of the fullest one."""
        matches = [each for each in self._matches[mention.value] if _can_be(each, mention)]
        for keep in (_is_of_its_kind, _agrees_with_siblings):
            matches = [each for each in matches if keep(each, mention)] or matches
        if not matches:
            return None
        fullest = max(matches, key=lambda each: (each.strength, len(_keys(each))))
        alike = [each for each in matches if _has_shape_of(each, fullest)]
        newest = alike[0]
        rivals = [
            e for e in alike if e.source is newest.source and _contradict(e.fields, newest.fields)
        ]
        if mention.value.isdigit() and len(mention.value) < 7:  # short numbers repeat across tables
            rivals += [e for e in matches if e not in alike and e.strength == fullest.strength]
        others = (
            e
            for e in self._matches[mention.value]
            if e.key and e.among and e.strength == Strength.LISTED and not _has_shape_of(e, fullest)
        )
        return Found(newest, len({jsontext.digest(e.fields) for e in rivals}), next(others, None))

    def _add(self, value: str, match: Match) -> None:
        if len(self._matches[value]) < _MAX_MATCHES and _adds_something(match):
            self._matches[value].append(match)

    def _add_lookup(self, call: PastCall) -> None:
        """A read of one id gives that id's record, even if the record does not repeat the id."""
        given = [(key, text) for key, each in call.args.items() if (text := ids.as_id(each))]
        asked = [each for each in given if ids.is_id_or_code_key(each[0])] or given
        if call.is_write or len(asked) != 1 or asked[0][1] not in self._wanted:
            return
        key, value = asked[0]
        record: Any = call.data[0] if len(call.data) == 1 else None
        while (
            isinstance(record, dict)
            and len(record) == 1
            and isinstance(inner := next(iter(record.values())), dict)
        ):
            record = inner
        if not call.data and 0 < len(call.text) <= _MAX_TEXT_RECORD and len(call.text.split()) > 2:
            self._add(value, Match(call.text, call, Strength.LISTED, place=key))
        elif isinstance(record, dict) and _own_id(record, key) in (None, value):
            self._add(value, Match(record, call, Strength.IS_IT, place=key))

    def _add_inside(self, call: PastCall, root: Any) -> None:
        stack: list[tuple[Any, str, JsonObject, Any]] = [(root, "", {}, None)]
        while stack and self._nodes_left > 0:
            part, place, parent, among = stack.pop()
            if isinstance(part, list):
                stack += (
                    (each, place, parent, part)
                    for each in reversed(part)
                    if isinstance(each, dict | list)
                )
            elif isinstance(part, dict):
                stack += self._add_object(call, part, place, parent, among)
            self._nodes_left -= len(part) + 1

    def _add_object(
        self, call: PastCall, part: JsonObject, place: str, parent: JsonObject, among: Any
    ) -> Iterator[tuple[Any, str, JsonObject, Any]]:
        """Note the matches in one object, and yield what lies inside it."""
        for key, each in part.items():
            if key in self._wanted and _is_entry_of_a_mapping(each, part):
                self._add(key, Match(each, call, Strength.IS_IT, "", place, parent, part))
            if isinstance(each, dict | list):
                is_keyed = isinstance(each, dict) and key in self._wanted
                yield (each, place, parent, part) if is_keyed else (each, key, part, None)
            elif (value := ids.as_id(each)) in self._wanted and value is not None:
                strength = _strength(part, key, is_listed=among is not None and bool(parent))
                self._add(value, Match(part, call, strength, key, place, parent, among))
            elif isinstance(each, str) and each[:1] in ("{", "["):
                yield from ((inner, key, part, None) for inner in parse(each))


def _strength(record: JsonObject, key: str, *, is_listed: bool) -> Strength:
    if key.lower() in ("id", "_id", "uuid"):
        return Strength.IS_IT
    if is_listed:
        return Strength.LISTED
    keys = [each for each in record if ids.is_id_or_code_key(each)]
    is_first = key == next(iter(keys), key) or (key in keys and not ids.is_id_key(key))
    return (
        Strength.IS_IT
        if is_first and "id" not in record
        else Strength.REFERS
        if ids.is_id_key(key)
        else Strength.LISTED
    )


def _own_id(record: JsonObject, key: str) -> str | None:
    """Return the id that a record gives itself, if it has one beside any under `key`."""
    first = next((name for name in record if ids.is_id_key(name)), None)
    return ids.as_id(record[first]) if first and (first == key or key in record) else None


def _is_entry_of_a_mapping(value: Any, holder: JsonObject) -> bool:
    if isinstance(value, str):
        return len(holder) > 1 and all(isinstance(each, str) for each in holder.values())
    return isinstance(value, dict)


def _adds_something(match: Match) -> bool:
    """Return True if a match says more than its call's own arguments did."""
    sent = match.source.args_text
    if isinstance(match.fields, str):
        return len(set(match.fields.split()) - set(sent.split())) > (0 if match.among else 2)
    said = (str(each) for each in islice(leaves(match.fields), 200))
    return any(each not in sent and each.lower() not in _ACKNOWLEDGEMENTS for each in said)


def _can_be(match: Match, mention: Mention) -> bool:
    if match.strength == Strength.REFERS:
        return False
    if match.key and not ids.is_id_or_code_key(match.key):  # such as an email address
        return match.key == mention.key and ids.looks_like_id(mention.value)
    if len(mention.value) < 4 and mention.value.isdigit():
        return _is_of_its_kind(match, mention)
    if mention.is_id or match.key:
        return True
    # Plain text names a record if it was looked up, or is a code in a mapping of them.
    return (match.among is None and match.place == mention.key) or mention.value.isupper()


def _is_of_its_kind(match: Match, mention: Mention) -> bool:
    """Return True if the names around the match are about the same thing as the argument."""
    wanted = ids.subject_words(mention.key)
    around = ids.subject_words(f"{match.key} {match.place or match.source.tool}")
    return not wanted or bool(wanted & around)


def _agrees_with_siblings(match: Match, mention: Mention) -> bool:
    """Return True if the match agrees with the values beside the id in a row.

    In a row such as a train and a date, the date tells two runs of the train apart.
    """
    if len(mention.path) < 3 or not isinstance(match.fields, dict):
        return True
    known = match.source.args | match.fields
    shared = [
        key for key, each in mention.siblings.items() if key in known and isinstance(each, str)
    ]
    return all(known[key] == mention.siblings[key] for key in shared)


def _keys(match: Match) -> set[str]:
    return set(match.fields) if isinstance(match.fields, dict) else set()


def _has_shape_of(match: Match, fullest: Match) -> bool:
    return len(_keys(match) & _keys(fullest)) >= _SAME_SHAPE * len(_keys(fullest))


def _contradict(first: Any, second: Any) -> bool:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return bool(first != second)
    return any(first[key] != second[key] for key in first.keys() & second.keys())


def of_the_same_kind(transcript: Transcript, match: Match, most: int) -> list[tuple[str, Any]]:
    """Return ids with their records: those beside a match, or what its lookup gave for others."""
    found: Iterator[tuple[str | None, Any]]
    if isinstance(match.among, dict):
        found = iter(match.among.items())
    elif match.key and match.among:
        results = (each.data for each in transcript.newest_first if each.tool == match.source.tool)
        rows = chain(match.among, _rows(results))
        found = ((ids.as_id(row.get(match.key)), row) for row in rows if isinstance(row, dict))
    else:
        lookups = (
            e for e in transcript.newest_first if e.tool == match.source.tool and e.has_succeeded
        )
        key = match.key or match.place
        found = ((ids.as_id(e.args.get(key)), e.data[0] if e.data else e.text) for e in lookups)
    return [(value, record) for value, record in islice(found, 5 * most) if value][:most]


def _rows(parts: Iterable[Any]) -> Iterator[Any]:
    """Flatten lists of lists."""
    for part in parts:
        yield from _rows(part) if isinstance(part, list) else [part]
