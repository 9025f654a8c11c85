"""Drops what only mattered for a while."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from agentconsole.core import clock
from interventions.models import Notice, RuleUse, Viewing

_EVERY = timedelta(hours=1)
_MOST_AT_ONCE = 900

_last_at: datetime | None = None


def sweep() -> None:
    global _last_at
    now = clock.now()
    if _last_at and abs(now - _last_at) < _EVERY:
        return
    dropped = max(
        _drop(Viewing.objects.filter(until__lt=now)),
        _drop(Notice.objects.filter(at__lt=now - timedelta(days=30))),
        _drop(RuleUse.objects.filter(at__lt=now - timedelta(days=367))),  # past the longest limit
    )
    if dropped < _MOST_AT_ONCE:
        _last_at = now


def _drop(rows: QuerySet[Viewing] | QuerySet[Notice] | QuerySet[RuleUse]) -> int:
    return rows.filter(id__in=list(rows.values_list("id", flat=True)[:_MOST_AT_ONCE])).delete()[0]
