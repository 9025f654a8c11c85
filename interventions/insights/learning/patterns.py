"""Finds the simple condition under which people most reliably approve a call unchanged."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.causes import grouped
from interventions.policy.cases import Case

# One call that would wrongly run unseen outweighs this many saved requests.
_COST_OF_ERROR = 20
_FEWEST_FOR_A_VALUE = 5
_MAX_VALUES = 12
_DEEPEST = 3
_IDENTIFIER = re.compile(r"(?:^|[._])(?:id|number|no|code|zip)$|[a-z]Id$")
_FIELD = re.compile(r"(?!(?:in|true|false|null)$)[A-Za-z_][A-Za-z0-9_]*")

LEARNT_FROM = frozenset({("args",), ("facts",)})


@dataclass(frozen=True)
class Example:
    request: UUID
    case: Case
    secret: Sequence[str]
    approved: bool  # approved without a change
    comment: str = ""


Row = tuple[JsonObject, bool]


def best_condition(examples: Sequence[Example]) -> str | None:
    """Return the best condition for an allow rule.

    It is empty if it covers the whole tool, and None if no condition is worth its errors.
    """
    rows = [(fields_of(example), example.approved) for example in examples]
    shared = [path for path in rows[0][0] if all(path in fields for fields, _ in rows)]
    numeric = [
        path
        for path in shared
        if not is_identifier(path) and all(is_number(fields[path]) for fields, _ in rows)
    ]
    # The first candidate wins a tie, so a condition must do better than the whole tool.
    candidates: list[tuple[dict[str, str], Sequence[Row]]] = [({}, rows)]
    for path in shared:
        candidates += _bounds(path, rows) if path in numeric else _sets(path, rows)
    clauses, covered = max(candidates, key=lambda candidate: _worth(candidate[1]))
    if _worth(covered) <= 0:
        return None
    # History says nothing of an amount larger than any that was approved.
    approved = [fields for fields, is_approved in covered if is_approved]
    for path in numeric:
        if path.startswith("args."):
            clauses[path] = _range(path, [fields[path] for fields in approved], clauses.get(path))
    return " && ".join(clauses.values())


def _worth(rows: Sequence[Row]) -> int:
    return sum(1 if approved else -_COST_OF_ERROR for _, approved in rows)


def _bounds(path: str, rows: Sequence[Row]) -> Iterator[tuple[dict[str, str], Sequence[Row]]]:
    for sign, descending in (("<=", False), (">=", True)):
        ordered = sorted(rows, key=lambda row: row[0][path], reverse=descending)
        best = worth = end = 0
        for count, row in enumerate(ordered, 1):
            worth += _worth([row])
            is_last_of_value = count == len(ordered) or ordered[count][0][path] != row[0][path]
            if is_last_of_value and worth > best:
                best, end = worth, count
        if end:
            yield {path: f"{path} {sign} {literal(ordered[end - 1][0][path])}"}, ordered[:end]


def _sets(path: str, rows: Sequence[Row]) -> Iterator[tuple[dict[str, str], Sequence[Row]]]:
    groups = grouped(rows, lambda row: literal(row[0][path]))
    safe = sorted(
        value
        for value, group in groups.items()
        if len(group) >= _FEWEST_FOR_A_VALUE and _worth(group) > 0 and len(value) <= 60
    )
    if safe and len(groups) <= _MAX_VALUES:
        clause = f"{path} == {safe[0]}" if len(safe) == 1 else f"{path} in [{', '.join(safe)}]"
        yield {path: clause}, [row for value in safe for row in groups[value]]


def _range(path: str, values: Sequence[float], learnt: str | None) -> str:
    floor = min(values) if learnt and ">=" in learnt else min(0, *values)
    return f"{path} >= {literal(floor)} && {path} <= {literal(max(values))}"


def fields_of(example: Example) -> JsonObject:
    variables = example.case.select(LEARNT_FROM)
    args = {name: each for name, each in variables["args"].items() if name not in example.secret}
    facts = {
        path: fact
        for path, fact in leaves("facts", variables["facts"])
        if masking.mask_in_value(fact, example.case.args, example.secret) == fact
    }
    return dict(leaves("args", args)) | facts


def leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, each in value.items():
            if _FIELD.fullmatch(name) and path.count(".") < _DEEPEST:
                yield from leaves(f"{path}.{name}", each)
    elif not isinstance(value, list):
        yield path, value


def is_identifier(path: str) -> bool:
    return _IDENTIFIER.search(path) is not None


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def literal(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False)
