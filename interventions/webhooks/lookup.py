"""Finds webhooks and their deliveries, for those who may read the settings."""

from django.db.models import QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid, NotFound
from interventions.webhooks.models import Delivery, Webhook


def list_webhooks(*, by: Person) -> QuerySet[Webhook]:
    require(by, Permission.READ_SETTINGS)
    return Webhook.objects.filter(removed_at=None).prefetch_related("team")


def get_webhook(webhook_id: int, *, by: Person, lock: bool = False) -> Webhook:
    webhooks = list_webhooks(by=by).filter(pk=webhook_id)
    # Without `no_key`, the lock would stall every transaction that queues a delivery.
    webhook = (webhooks.select_for_update(no_key=True) if lock else webhooks).first()
    if webhook is None:
        raise NotFound(f"There is no webhook {webhook_id}.")
    return webhook


def list_deliveries(webhook_id: int, *, by: Person, status: str = "") -> QuerySet[Delivery]:
    deliveries = Delivery.objects.filter(webhook=get_webhook(webhook_id, by=by))
    if status and status not in Delivery.Status.values:
        raise Invalid.field("status", f"Must be one of {', '.join(Delivery.Status.values)}.")
    return deliveries.filter(status=status) if status else deliveries
