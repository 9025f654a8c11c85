"""Deletes lapsed viewings, old notices, and what no limit or budget counts any more."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from agentconsole.core import clock, jobs
from interventions.models import Notice, RuleUse, Viewing
from interventions.policy import store
from interventions.policy.budgets import ledger

_BATCH = 900


def _drop_batch() -> bool:
    now = clock.now()
    dropped = max(
        _drop(Viewing.objects.filter(until__lt=now)),
        _drop(Notice.objects.filter(at__lt=now - timedelta(days=30))),
        _drop(RuleUse.objects.filter(at__lt=now - timedelta(days=367))),  # past the longest limit
        _drop(ledger.expired(store.current().rules, now)),
    )
    return dropped >= _BATCH


def _drop(rows: QuerySet[Any]) -> int:
    return rows.filter(id__in=list(rows.values_list("id", flat=True)[:_BATCH])).delete()[0]


sweep = jobs.at_most_every(timedelta(hours=1), _drop_batch)
