"""Each person's decisions, and how spot checks agreed with them. People are listed by name."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Least, Length, Round

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from agentconsole.core.problems import NotFound
from interventions.insights.scope import Scope
from interventions.models import Action, Decision, Kind
from interventions.quality.models import SpotCheck, Verdict

_MAX_LISTED = 50

# Two seconds, and one more for each item to check and each 200 characters of arguments.
_SECONDS_TO_READ = Least(2 + F("interrupt__check_count") + Length("interrupt__args") / 200, 10)
_ON_A_CALL = Q(interrupt__kind=Kind.APPROVAL)
_TIMED_APPROVAL = _ON_A_CALL & Q(action=Action.APPROVE, seconds_on_screen__isnull=False)
_TOO_QUICK = _TIMED_APPROVAL & Q(seconds_on_screen__lt=_SECONDS_TO_READ)
_LET_IT_RUN = Q(action__in=[Action.APPROVE, Action.MODIFY], revision=F("interrupt__revision"))


@dataclass(frozen=True)
class PersonFigures:
    name: str
    decisions: int = 0
    calls: int = 0  # the decisions that were about a call, which `changed` and `rejected` are of
    changed: int = 0
    rejected: int = 0
    timed: int = 0  # the decisions made in the panel, which the median is of
    in_batches: int = 0
    untimed: int = 0  # made over the API or in a terminal, or before times were kept
    median_seconds_on_screen: float | None = None
    timed_approvals: int = 0
    too_quick: int = 0
    checked: int = 0  # their approvals that were drawn at random and have a verdict
    found_wrong: int = 0

    @property
    def found_right(self) -> int:
        return self.checked - self.found_wrong


@dataclass(frozen=True)
class QuickApproval:
    interrupt: UUID
    summary: str
    at: datetime
    seconds_on_screen: float
    seconds_to_read: int


@dataclass(frozen=True)
class WrongApproval:
    spot_check: UUID
    summary: str
    drawn: bool
    checked_by: str
    comment: str


@dataclass(frozen=True)
class PersonReport:
    """One person's figures, with the newest of the approvals that deserve a second look."""

    figures: PersonFigures
    too_quick: list[QuickApproval]
    found_wrong: list[WrongApproval]


def everyone(scope: Scope, *, by: Person) -> list[PersonFigures]:
    require(by, Permission.READ_INSIGHTS)
    return _add_up(_decisions(scope, by))


def report_on(name: str, scope: Scope, *, by: Person) -> PersonReport:
    """Report on one person. Anyone may read their own report."""
    is_own = name == by.name
    require(by, Permission.READ if is_own else Permission.READ_INSIGHTS)
    own = _decisions(scope, by).filter(by__user__username=storable(name))
    figures = _add_up(own)
    if not (figures or is_own):
        raise NotFound(f"Nobody named {name[:100]!r} made a decision in this period.")
    quick = own.filter(_TOO_QUICK).annotate(to_read=_SECONDS_TO_READ).order_by("-at")
    columns = ("interrupt", "interrupt__summary", "at", "seconds_on_screen", "to_read")
    approved = own.filter(_LET_IT_RUN).values("interrupt")
    wrong = SpotCheck.objects.filter(verdict=Verdict.WRONG, interrupt_id__in=approved)
    rows = wrong.order_by("-checked_at").values_list(
        "id", "call__summary", "share", "checked_by__user__username", "comment"
    )
    return PersonReport(
        figures=figures[0] if figures else PersonFigures(name),
        too_quick=[QuickApproval(*row) for row in quick.values_list(*columns)[:_MAX_LISTED]],
        found_wrong=[
            WrongApproval(check, summary, share is not None, checker, comment)
            for check, summary, share, checker, comment in rows[:_MAX_LISTED]
        ],
    )


def _decisions(scope: Scope, by: Person) -> QuerySet[Decision]:
    requests = scope.requests(by).order_by().values("id")
    return Decision.objects.filter(interrupt__in=requests).order_by()


def _add_up(decisions: QuerySet[Decision]) -> list[PersonFigures]:
    checked = SpotCheck.objects.drawn().checked().values("interrupt_id")
    wrong = checked.filter(verdict=Verdict.WRONG)
    conditions = {
        "calls": _ON_A_CALL,
        "changed": _ON_A_CALL & Q(action=Action.MODIFY),
        "rejected": _ON_A_CALL & Q(action=Action.REJECT),
        "timed": Q(seconds_on_screen__isnull=False),
        "in_batches": Q(in_batch=True),
        "untimed": Q(seconds_on_screen=None, in_batch=False),
        "timed_approvals": _TIMED_APPROVAL,
        "too_quick": _TOO_QUICK,
        "checked": _LET_IT_RUN & Q(interrupt__in=checked),
        "found_wrong": _LET_IT_RUN & Q(interrupt__in=wrong),
    }
    counts = {name: Count("id", filter=condition) for name, condition in conditions.items()}
    rows = decisions.values(name=F("by__user__username")).annotate(decisions=Count("id"), **counts)
    medians = _median_seconds(decisions)
    found = [
        PersonFigures(**row, median_seconds_on_screen=medians.get(row["name"])) for row in rows
    ]
    return sorted(found, key=lambda each: each.name.casefold())


def _median_seconds(decisions: QuerySet[Decision]) -> dict[str, float]:
    """Return each person's median, to the second. A request left open for long hardly moves it."""
    timed = decisions.exclude(seconds_on_screen=None).annotate(seconds=Round("seconds_on_screen"))
    rows = timed.values_list("by__user__username", "seconds").annotate(times=Count("id"))
    by_person: dict[str, list[float]] = defaultdict(list)
    for name, seconds, times in rows.order_by("seconds"):
        by_person[name] += [seconds] * times
    return {name: statistics.median(seconds) for name, seconds in by_person.items()}
