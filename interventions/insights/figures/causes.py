"""Finds why people are asked, what they change, why they reject, and what fails once approved."""

import json
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from agentconsole.accounts.models import Person
from agentconsole.core.display.diffs import Difference, differences
from agentconsole.core.fields import storable
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights.figures.totals import RequestFigures
from interventions.insights.scope import OUTCOMES, Scope
from interventions.models import Interrupt, Kind
from interventions.policy.numbers import comparable

MAX_ROWS = 25
MAX_READ = 2000

Direction = Literal["raised", "lowered", "added", "removed", "replaced"]
T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Cause:
    agent: str
    tool: str
    rule: str
    code: str
    requests: int
    waited_seconds: float
    decided: int
    decided_questions: int  # of `decided`. A question is answered, and never approved
    approved_unchanged: int
    cases: str

    @property
    def approvable(self) -> int:
        return self.decided - self.decided_questions


@dataclass(frozen=True)
class Edit:
    request: UUID
    agent: str
    tool: str
    argument: str
    difference: Difference


@dataclass(frozen=True)
class ChangedArgument:
    agent: str
    tool: str
    argument: str
    requests: int
    directions: dict[Direction, int]  # in how many requests; commonest first
    median_change: float | None  # of a number
    usual_replacement: tuple[str, str] | None  # one that happened more than once
    cases: str


@dataclass(frozen=True)
class Reason:
    reason: str  # empty where none was given
    requests: int
    cases: str


@dataclass(frozen=True)
class Failure:
    agent: str
    tool: str
    failed: int
    approved: int
    cases: str


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """Group items by a key, with the largest group first."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def root_causes(scope: Scope, requests: Sequence[RequestFigures]) -> list[Cause]:
    groups = grouped(requests, lambda each: (each.agent, each.tool, each.rule, each.code))
    return [
        Cause(
            agent,
            tool,
            rule,
            code,
            requests=len(group),
            waited_seconds=sum(each.waited for each in group),
            decided=sum(each.decided for each in group),
            decided_questions=sum(each.decided and each.kind == Kind.QUESTION for each in group),
            approved_unchanged=sum(each.decided and each.outcome == "approved" for each in group),
            cases=scope.link(agent=agent, tool=tool, rule=rule, code=code),
        )
        for (agent, tool, rule, code), group in list(groups.items())[:MAX_ROWS]
    ]


def failures(scope: Scope, requests: Sequence[RequestFigures]) -> list[Failure]:
    calls = (
        r for r in requests if r.kind == Kind.APPROVAL and r.outcome in ("approved", "modified")
    )
    found = [
        Failure(agent, tool, failed, len(group), scope.link(agent=agent, tool=tool, failed="true"))
        for (agent, tool), group in grouped(calls, lambda each: (each.agent, each.tool)).items()
        if (failed := sum(each.failed for each in group))
    ]
    return sorted(found, key=lambda each: -each.failed)[:MAX_ROWS]


def edits(requests: QuerySet[Interrupt]) -> list[Edit]:
    columns = ("id", "agent", "tool", "schema", "secret", "proposed_args", "args")
    rows = requests.filter(OUTCOMES["modified"]).values_list(*columns)[:MAX_READ]
    return [
        Edit(request, agent, tool, storable(re.sub(r"\[\d+\]", "[]", difference.path)), difference)
        for request, agent, tool, schema, secret, *both in rows
        for difference in differences(
            *(_as_numbers(masking.mask_arguments(a, secret), schema) for a in both)
        )
    ]


def _as_numbers(args: JsonObject, schema: JsonObject) -> Any:
    try:
        return comparable(args, schema)
    except ValueError:  # a number too large to compare counts only as replaced
        return json.loads(json.dumps(args), parse_int=str)


def changed_arguments(scope: Scope, by: Person) -> list[ChangedArgument]:
    groups = grouped(edits(scope.requests(by)), lambda each: (each.agent, each.tool, each.argument))
    found = []
    for (agent, tool, argument), group in groups.items():
        ways = Counter(way for _, way in {(e.request, _direction(e.difference)) for e in group})
        changes = grouped((each.difference for each in group), _direction)
        steps = [d.after - d.before for d in changes.get("raised", []) + changes.get("lowered", [])]
        swaps = Counter((str(d.before), str(d.after)) for d in changes.get("replaced", []))
        found.append(
            ChangedArgument(
                agent,
                tool,
                argument,
                requests=len({each.request for each in group}),
                directions=dict(sorted(ways.items(), key=lambda way: (-way[1], way[0]))),
                median_change=round(statistics.median(steps), 6) if steps else None,
                usual_replacement=next((s for s, times in swaps.most_common(1) if times > 1), None),
                cases=scope.link(agent=agent, tool=tool, changed=argument),
            )
        )
    return sorted(found, key=lambda each: -each.requests)[:MAX_ROWS]


def gist(comment: str) -> str:
    """Normalize a comment, ignoring case, spacing and final punctuation."""
    return " ".join(comment[:200].casefold().split()).rstrip(".! ")


def by_reason(requests: QuerySet[Interrupt]) -> dict[str, list[UUID]]:
    return {key: [each for each, _ in group] for key, group in _rejections(requests).items()}


def reasons(scope: Scope, by: Person) -> list[Reason]:
    return [
        Reason(group[0][1].strip(), len(group), scope.link(reason=group[0][1][:200]))
        for group in list(_rejections(scope.requests(by)).values())[:MAX_ROWS]
    ]


def _rejections(requests: QuerySet[Interrupt]) -> dict[str, list[tuple[UUID, str]]]:
    rows = requests.filter(OUTCOMES["rejected"]).values_list("id", "comment")[:MAX_READ]
    return grouped(rows, lambda row: gist(row[1]))


def _direction(difference: Difference) -> Direction:
    if difference.was_added or difference.was_removed:
        return "added" if difference.was_added else "removed"
    if all(type(each) in (int, float) for each in (difference.before, difference.after)):
        return "raised" if difference.after > difference.before else "lowered"
    return "replaced"
