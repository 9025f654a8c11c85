"""Which delivery is due, who has it, and when it is tried again."""

import random
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef

from agentconsole.core import clock, live
from interventions.webhooks import changes
from interventions.webhooks.models import Delivery, Webhook
from interventions.webhooks.sending import Sent

WAITS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
KEPT = timedelta(days=30)

_LEASE = timedelta(seconds=60)  # outlasts an attempt, after which a dead process's claim lapses
_KEPT_ATTEMPTS = 20
_GONE = 410


def webhooks_with_work() -> list[Webhook]:
    due = Delivery.objects.filter(webhook=OuterRef("pk"), due_at__lte=clock.now())
    return list(Webhook.objects.filter(Exists(due), enabled=True).only("format"))


def claim(webhook_id: int) -> Delivery | None:
    """Of the processes that want one delivery, the one whose update counts gets it."""
    now = clock.now()
    due = Delivery.objects.filter(due_at__lte=now)
    waiting = due.filter(webhook_id=webhook_id, webhook__enabled=True).order_by("due_at")
    for delivery_id in list(waiting.values_list("id", flat=True)[:16]):
        if due.filter(id=delivery_id).update(due_at=now + _LEASE):
            return Delivery.objects.select_related("webhook").filter(id=delivery_id).first()
    return None


@transaction.atomic
def record(claimed: Delivery, sent: Sent) -> None:
    delivery = Delivery.objects.select_for_update().defer("body").filter(id=claimed.id).first()
    if delivery is None:  # erased with its session
        return
    attempts = [*delivery.attempts, sent.attempt.model_dump(mode="json")]
    delivery.attempts = attempts[-_KEPT_ATTEMPTS:]
    if delivery.due_at == claimed.due_at:  # or else it has been queued or claimed again since
        _settle(delivery, sent)
    delivery.save(update_fields=["attempts", "status", "due_at", "failures"])
    if sent.attempt.status == _GONE:
        changes.turn_off_as_gone(claimed.webhook)
    live.announce("webhooks")


def forget_old(most: int) -> int:
    old = Delivery.objects.filter(created_at__lt=clock.now() - KEPT)
    old = old.exclude(due_at__isnull=False, webhook__enabled=True)
    orphaned = Delivery.objects.filter(webhook__removed_at__isnull=False)
    ids = [each for rows in (old, orphaned) for each in rows.values_list("id", flat=True)[:most]]
    return Delivery.objects.filter(id__in=ids).delete()[0]


def _settle(delivery: Delivery, sent: Sent) -> None:
    if sent.attempt.succeeded:
        delivery.status, delivery.due_at = Delivery.Status.DELIVERED, None
    elif delivery.failures >= len(WAITS) or sent.attempt.status == _GONE:
        delivery.status, delivery.due_at = Delivery.Status.FAILED, None
    else:
        backoff = WAITS[delivery.failures] * random.uniform(1, 1.2)
        asked = min(sent.retry_after or 0, WAITS[-1])
        delivery.due_at = clock.now() + timedelta(seconds=max(backoff, asked))
        delivery.failures += 1
