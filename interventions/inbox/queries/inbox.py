"""Queries the open queue with each storm as one row, its counts, and the history."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from django.db.models import IntegerField, OuterRef, QuerySet, Subquery

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from interventions import lookup, request_context
from interventions.inbox.queries import searching
from interventions.models import PRIORITIES, Decision, Interrupt, Storm
from interventions.models.interrupts import InterruptQuerySet

# Counting stops here, and a page shows "1,000+".
MAX_COUNTED = 1000

_MAX_STORMS = 200

Tab = Literal["mine", "unassigned", "all"]


@dataclass(frozen=True, kw_only=True)
class Filters:
    """The filters of a list.

    An empty value filters nothing. In the history, the "mine" tab means the requests that I
    decided.
    """

    tab: Tab = "all"
    search: str = ""
    agent: str = ""
    tool: str = ""
    priority: str = ""
    kind: str = ""
    customer: str = ""  # an id
    storm: int | None = None  # lists this storm's requests one by one


@dataclass(frozen=True)
class Row:
    interrupt: Interrupt  # for a storm, its most urgent request
    storm: Storm | None = None
    count: int = 1
    to_check: int = 0


@dataclass(frozen=True)
class Rows:
    items: list[Row]
    more: bool


@dataclass(frozen=True)
class Counts:
    mine: int
    unassigned: int
    all: int


class _CountOf(Subquery):
    template = "(SELECT COUNT(*) FROM (%(subquery)s) counted)"


def rows(by: Person, filters: Filters, limit: int = 50) -> Rows:
    """Return the rows of the queue, ordered by priority, then deadline, then age."""
    require(by, Permission.READ)
    wanted = matching(_in_tab(by, filters.tab), filters).by_urgency()
    alone = wanted.filter(storm=None) if filters.storm is None else wanted
    found = [Row(each) for each in _for_list(alone)[: limit + 1]]
    if filters.storm is None:
        found += folded(wanted, by)
    found.sort(key=lambda row: (row.interrupt.rank, row.interrupt.order_at, row.interrupt.id))
    listed = found[:limit]
    others = request_context.other_open_requests((row.interrupt for row in listed), by)
    counted = [
        replace(row, to_check=row.interrupt.check_count + len(others.get(row.interrupt.id, ())))
        for row in listed
    ]
    return Rows(counted, more=len(found) > limit)


def counts(by: Person) -> Counts:
    require(by, Permission.READ)
    return Counts(
        mine=count(_in_tab(by, "mine")),
        unassigned=count(_in_tab(by, "unassigned")),
        all=count(_in_tab(by, "all")),
    )


def history(
    by: Person, filters: Filters, *, since: datetime | None = None, until: datetime | None = None
) -> InterruptQuerySet:
    """Return the closed requests, the latest first. Page them on `-resolved_at, -id`."""
    require(by, Permission.READ)
    closed = Interrupt.objects.visible_to(by).filter(resolved_at__isnull=False)
    dates = {"resolved_at__gte": since, "resolved_at__lt": until}
    closed = closed.filter(**{name: moment for name, moment in dates.items() if moment})
    if filters.tab == "mine":
        closed = closed.filter(id__in=Decision.objects.filter(by=by).values("interrupt"))
    closed = matching(closed, replace(filters, search=""))
    return _for_list(searching.by_conversation(closed, filters.search, by)).order_by(
        "-resolved_at", "-id"
    )


def matching(interrupts: InterruptQuerySet, filters: Filters) -> InterruptQuerySet:
    exact: dict[str, Any] = {
        "agent": filters.agent,
        "tool": filters.tool,
        "kind": storable(filters.kind),
        "customer_id": filters.customer,
    }
    found = interrupts.filter(**{name: value for name, value in exact.items() if value})
    if filters.storm is not None:
        found = found.filter(storm__isnull=False, storm=filters.storm)
    if filters.priority:
        ranks = [rank for rank, name in enumerate(PRIORITIES) if name == filters.priority]
        found = found.filter(rank__in=ranks)
    return searching.by_own_text(found, filters.search)


def folded(wanted: InterruptQuerySet, by: Person) -> list[Row]:
    """Return one row for each active storm that holds some of these requests.

    A storm that holds only one of them gets an ordinary row.
    """
    members = wanted.filter(storm__isnull=False, storm=OuterRef("id")).by_urgency().values("id")
    active: QuerySet[Storm] = Storm.objects.visible_to(by).filter(ended_at=None)
    storms = active.annotate(
        first=Subquery(members[:1]),
        size=_CountOf(members[:MAX_COUNTED], output_field=IntegerField()),
    )
    with_a_share = storms.filter(first__isnull=False).order_by("id")[:_MAX_STORMS]
    by_first = {storm.first: storm for storm in with_a_share}
    found = []
    for interrupt in _for_list(Interrupt.objects.visible_to(by).filter(id__in=by_first)):
        storm = by_first[interrupt.id]
        found.append(Row(interrupt, storm if storm.size > 1 else None, storm.size))
    return found


def count(found: QuerySet[Any]) -> int:
    return found[:MAX_COUNTED].count()


def _in_tab(by: Person, tab: Tab) -> InterruptQuerySet:
    waiting = Interrupt.objects.visible_to(by).open()
    if tab == "mine":
        return waiting.filter(assignee__isnull=False, assignee=by)
    return waiting.filter(assignee=None) if tab == "unassigned" else waiting


def _for_list(interrupts: InterruptQuerySet) -> InterruptQuerySet:
    return lookup.with_people(interrupts).defer("search_text", "evidence", "stored_context")
