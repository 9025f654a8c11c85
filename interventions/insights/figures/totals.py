"""The headline figures, for the whole period and for each part of it."""

import bisect
import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from django.db.models import Case, Value, When

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from interventions.insights.figures.turns import TurnFigures
from interventions.insights.scope import DECIDED, FAILED, OUTCOMES, Outcome, Scope

MAX_REQUESTS = 20_000

# With fewer cases than these, a figure is left out.
FEWEST = 5
FEWEST_FOR_P95 = 20

_MAX_BUCKETS = 48
_STEPS = (
    *(timedelta(minutes=5), timedelta(hours=1)),
    *(timedelta(days=days) for days in (1, 2, 7, 30, 365, 36500)),
)


@dataclass(frozen=True)
class RequestFigures:
    agent: str
    tool: str
    kind: str
    rule: str
    code: str
    opened_at: datetime
    waited: float  # seconds; so far, if it is still open
    outcome: Outcome
    decided: bool  # by a person
    timed: bool
    missed: bool
    failed: bool


@dataclass(frozen=True)
class Totals:
    since: datetime
    until: datetime
    requests: int
    outcomes: dict[Outcome, int]
    turns: int
    turns_without_person: int
    share_without_person: float | None
    decided: int
    median_seconds: float | None
    p95_seconds: float | None
    with_deadline: int
    missed_deadlines: int
    cases: str


def load_requests(scope: Scope, by: Person) -> list[RequestFigures]:
    now = clock.now()
    rows = scope.requests(by).annotate(
        outcome=Case(*(When(test, then=Value(name)) for name, test in OUTCOMES.items())),
        decided=Case(When(DECIDED, then=True), default=False),
        failed=Case(When(FAILED, then=True), default=False),
    )
    named = ("agent", "tool", "kind", "rule", "code", "opened_at", "outcome", "decided", "failed")
    return [
        RequestFigures(
            **{name: row[name] for name in named},
            waited=((row["resolved_at"] or now) - row["opened_at"]).total_seconds(),
            timed=row["deadline_at"] is not None or row["deadline_missed"],
            missed=row["deadline_missed"],
        )
        for row in rows.values(*named, "resolved_at", "deadline_at", "deadline_missed")[
            :MAX_REQUESTS
        ]
    ]


def add_up(
    scope: Scope, requests: Sequence[RequestFigures], turns: Sequence[TurnFigures]
) -> Totals:
    waits = sorted(each.waited for each in requests if each.decided)
    alone = sum(not turn.needed_person for turn in turns)
    outcomes = Counter(each.outcome for each in requests)
    return Totals(
        *scope.span,
        requests=len(requests),
        outcomes={name: outcomes[name] for name in OUTCOMES},
        turns=len(turns),
        turns_without_person=alone,
        share_without_person=alone / len(turns) if len(turns) >= FEWEST else None,
        decided=len(waits),
        median_seconds=statistics.median(waits) if len(waits) >= FEWEST else None,
        p95_seconds=waits[math.ceil(0.95 * len(waits)) - 1]
        if len(waits) >= FEWEST_FOR_P95
        else None,
        with_deadline=sum(each.timed for each in requests),
        missed_deadlines=sum(each.missed for each in requests),
        cases=scope.link(),
    )


def over_time(
    scope: Scope, requests: Sequence[RequestFigures], turns: Sequence[TurnFigures], zone: tzinfo
) -> list[Totals]:
    """Split the period into buckets that begin on the hours and days of `zone`, and total each."""
    since, until = scope.span
    step = next(each for each in _STEPS if (until - since) / each <= _MAX_BUCKETS)
    edge = since.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    starts = [since]
    while (edge := edge + step) < until:
        if edge.timestamp() > starts[-1].timestamp():
            starts.append(edge)
    stamps = [start.timestamp() for start in starts]
    buckets: list[tuple[list[RequestFigures], list[TurnFigures]]] = [([], []) for _ in starts]
    for request in requests:
        buckets[bisect.bisect(stamps, request.opened_at.timestamp()) - 1][0].append(request)
    for turn in turns:
        buckets[bisect.bisect(stamps, turn.at.timestamp()) - 1][1].append(turn)
    return [
        add_up(scope.model_copy(update={"since": start, "until": end}), *bucket)
        for start, end, bucket in zip(starts, [*starts[1:], until], buckets, strict=True)
    ]
