"""Finds the condition, of one or two tests, under which people reject or change a call."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.learning import patterns
from interventions.insights.learning.patterns import Example, is_number, literal

FEWEST_OBJECTIONS = 4

_MAX_VALUES = 12
_MAX_FIELDS = 200
_MAX_PAIRED = 60
_COST_OF_A_SECOND_TEST = 2
_SIGNS = {"!=": operator.ne, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class _Test:
    source: str
    paths: tuple[str, ...]
    holds_for: int  # one bit for each example


def fields_of(example: Example) -> JsonObject:
    """Return the values that a warning can be learnt from, by path."""
    records = patterns.leaves("records", example.case.select(frozenset({("records",)}))["records"])
    shown = {path: value for path, value in records if masking.MASK not in str(value)}
    return patterns.fields_of(example) | shown


def best_condition(rows: Sequence[JsonObject], objected: Sequence[bool]) -> str | None:
    """Return the condition that catches the most objections, less one for each false alarm."""
    objections = _bits(objected)

    def hits(bits: int) -> int:
        return (bits & objections).bit_count()

    def worth(bits: int) -> int:
        return 2 * hits(bits) - bits.bit_count()

    everything = (1 << len(rows)) - 1
    tests = [
        each
        for each in _tests(rows, objected)
        if hits(each.holds_for) >= FEWEST_OBJECTIONS and each.holds_for != everything
    ]
    candidates: list[tuple[int, tuple[_Test, ...]]] = [(worth(t.holds_for), (t,)) for t in tests]
    # A test that holds mostly for approved calls can still be half of a good pair.
    rate = hits(everything) / max(len(rows), 1)
    telling = sorted(tests, key=lambda t: rate * t.holds_for.bit_count() - hits(t.holds_for))
    for first, second in combinations(telling[:_MAX_PAIRED], 2):
        if hits(both := first.holds_for & second.holds_for) >= FEWEST_OBJECTIONS:
            candidates.append((worth(both) - _COST_OF_A_SECOND_TEST, (first, second)))
    best, chosen = max(candidates, key=lambda each: each[0], default=(0, ()))
    if best <= 0:
        return None
    guards = (guard for test in chosen for path in test.paths for guard in _guards(path, rows))
    return " && ".join([*dict.fromkeys(guards), *(test.source for test in chosen)])


def _tests(rows: Sequence[JsonObject], objected: Sequence[bool]) -> Iterator[_Test]:
    """Yield the tests in the order of preference, since the first one wins a tie."""
    paths = list(dict.fromkeys(path for row in rows for path in row))[:_MAX_FIELDS]
    columns = {path: [row.get(path) for row in rows] for path in paths}
    plain = {path: each for path, each in columns.items() if not patterns.is_identifier(path)}
    numeric = [p for p, each in plain.items() if all(v is None or is_number(v) for v in each)]
    for path, values in plain.items():
        if path not in numeric:
            yield from _equalities(path, values)
    for argument in (path for path in paths if path.startswith("args.")):
        for other in (path for path in paths if not path.startswith("args.")):
            if argument.rpartition(".")[2] == other.rpartition(".")[2]:
                signs = _SIGNS if argument in numeric and other in numeric else ["!="]
                yield from (_comparison(argument, sign, other, columns) for sign in signs)
    for path in numeric:
        yield from _bounds(path, columns[path], objected)


def _equalities(path: str, values: Sequence[Any]) -> Iterator[_Test]:
    """A field with many values, such as a name, describes a customer and not a kind of call."""
    written = [None if each is None else literal(each) for each in values]
    distinct = [each for each in dict.fromkeys(written) if each and len(each) <= 60]
    if len(set(written)) <= _MAX_VALUES:
        for value in distinct:
            yield _Test(f"{path} == {value}", (path,), _bits([e == value for e in written]))
        for value in distinct if len(distinct) > 2 else ():
            differs = [each not in (value, None) for each in written]
            yield _Test(f"{path} != {value}", (path,), _bits(differs))


def _comparison(left: str, sign: str, right: str, columns: dict[str, list[Any]]) -> _Test:
    pairs = zip(columns[left], columns[right], strict=True)
    holds = [None not in pair and _SIGNS[sign](*pair) for pair in pairs]
    return _Test(f"{left} {sign} {right}", (left, right), _bits(holds))


def _bounds(path: str, values: Sequence[Any], objected: Sequence[bool]) -> Iterator[_Test]:
    """Yield the bound on each side beyond which objections are most above their usual rate."""
    known = [pair for pair in zip(values, objected, strict=True) if pair[0] is not None]
    rate = sum(is_objected for _, is_objected in known) / max(len(known), 1)
    for sign in (">", "<"):
        ordered = sorted(known, reverse=sign == ">")
        best, excess, bound = 0.0, 0.0, None
        for (value, is_objected), (following, _) in pairwise(ordered):
            excess += is_objected - rate
            if following != value and excess > best:
                best, bound = excess, following
        if bound is not None:
            holds = [each is not None and _SIGNS[sign](each, bound) for each in values]
            yield _Test(f"{path} {sign} {literal(bound)}", (path,), _bits(holds))


def _guards(path: str, rows: Sequence[JsonObject]) -> Iterator[str]:
    """Yield a `has()` for each part that may be missing. Any record may be."""
    parts = path.split(".")
    having = len(rows)
    for depth in range(2, len(parts) + 1):
        prefix = ".".join(parts[:depth])
        count = sum(any(f"{each}.".startswith(f"{prefix}.") for each in row) for row in rows)
        if count < having or (depth == 2 and parts[0] == "records"):
            yield f"has({prefix})"
        having = count


def _bits(flags: Sequence[bool]) -> int:
    return sum(1 << position for position, flag in enumerate(flags) if flag)
