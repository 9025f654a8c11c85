"""The list beside a spot check, and the order in which a reviewer works through it."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import QueryDict

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from interventions.quality.models import SpotCheck, SpotCheckQuerySet, Verdict
from interventions.quality.spot_checks import lookup

_ROWS_A_PAGE = 50
_OLDEST_FIRST = ("created_at", "id")
_TABS = ("open", "flagged", *Verdict.values)


def listing(query: QueryDict, person: Person, current: SpotCheck | None) -> dict[str, Any]:
    """Return the context for `spot_checks/list.html`."""
    tab = query.get("tab") or (current and current.verdict) or "open"
    tab = tab if tab in _TABS else "open"
    page = Paginator(_rows(str(tab), person), _ROWS_A_PAGE).get_page(query.get("page"))
    rows = list(page)
    at = rows.index(current) if current and current in rows else -1
    return {
        "tab": tab,
        "tabs": [(each, _rows(each, person).count()) for each in _TABS],
        "page": page,
        "rows": rows,
        "previous": rows[at - 1] if at > 0 else None,
        "following": rows[at + 1] if at + 1 < len(rows) else None,
        "own_count": lookup.readable(person).open().filter(deciders=person).count(),
    }


def next_after(check: SpotCheck, person: Person, tab: str) -> SpotCheck | None:
    """Return the next open check, passing over those that a colleague has on screen."""
    waiting = _rows("flagged" if tab == "flagged" else "open", person).exclude(deciders=person)
    taken = Q(viewed_until__gt=clock.now(), viewer__isnull=False) & ~Q(viewer=person)
    free = waiting.exclude(taken)
    return free.filter(created_at__gte=check.created_at).first() or free.first()


def _rows(tab: str, person: Person) -> SpotCheckQuerySet:
    checks = lookup.readable(person)
    if tab == "open":
        return checks.open().exclude(deciders=person).order_by(*_OLDEST_FIRST)
    if tab == "flagged":
        return checks.open().exclude(flagged_by=None).order_by(*_OLDEST_FIRST)
    return checks.filter(verdict=tab).order_by("-checked_at", "-id")
