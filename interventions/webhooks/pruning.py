"""Deletes old deliveries, and those of removed webhooks."""

from datetime import timedelta

from agentconsole.core import clock, jobs
from interventions.webhooks.models import Delivery

_KEPT = timedelta(days=30)
_BATCH = 1000


def _delete_batch() -> bool:
    old = Delivery.objects.filter(created_at__lt=clock.now() - _KEPT)
    old = old.exclude(due_at__isnull=False, webhook__enabled=True)
    orphaned = Delivery.objects.filter(webhook__removed_at__isnull=False)
    ids = [each for rows in (old, orphaned) for each in rows.values_list("id", flat=True)[:_BATCH]]
    return Delivery.objects.filter(id__in=ids).delete()[0] >= _BATCH


sweep = jobs.at_most_every(timedelta(hours=1), _delete_batch)
