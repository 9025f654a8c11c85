"""What an admin does to webhooks. Each change is audited, without the URL or the secret."""

import base64
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import find_teams
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Invalid, NotFound
from agentconsole.sdk.errors import FieldError
from interventions.webhooks import addresses, audit_entries, delivery, lookup, messages
from interventions.webhooks.models import MAX_WEBHOOKS, Delivery, Format, Topic, Webhook

SECRET_OVERLAP = timedelta(hours=24)

_LONGEST_LABEL = 100


@transaction.atomic
def add_webhook(
    url: str,
    *,
    by: Person,
    label: str = "",
    format: str = Format.JSON,
    events: Collection[str] = tuple(Topic.values),
    team: str | None = None,
) -> Webhook:
    require(by, Permission.ADMINISTER)
    if lookup.list_webhooks(by=by).count() >= MAX_WEBHOOKS:
        raise Conflict(f"There are {MAX_WEBHOOKS} webhooks already. Remove one first.")
    webhook = Webhook(secret=_new_secret())
    given = {"url": url, "label": label, "format": format, "events": events, "team": team or ""}
    _set(webhook, given)
    audit_entries.record(
        "webhook.added", webhook, by, f"{webhook.get_format_display()} to {webhook.host}"
    )
    return webhook


@transaction.atomic
def change_webhook(
    webhook_id: int,
    *,
    by: Person,
    url: str | None = None,
    label: str | None = None,
    events: Collection[str] | None = None,
    enabled: bool | None = None,
    team: str | None = None,
) -> Webhook:
    """Change the given fields of a webhook.

    The format cannot change, since queued messages are already written in it.
    """
    webhook = _to_change(webhook_id, by)
    given = {"url": url, "label": label, "events": events, "enabled": enabled, "team": team}
    if changed := _set(webhook, {name: each for name, each in given.items() if each is not None}):
        if "enabled" in changed and webhook.enabled:
            delivery.enqueue(webhook, _pending(webhook))
        switch = "Turned on" if webhook.enabled else "Turned off"
        summary = switch if changed == ["enabled"] else f"Changed {', '.join(changed)}"
        audit_entries.record("webhook.changed", webhook, by, summary)
    return webhook


@transaction.atomic
def rotate_secret(webhook_id: int, *, by: Person) -> Webhook:
    """Replace the secret. Messages carry both signatures for a day, so the receiver can switch."""
    webhook = _to_change(webhook_id, by)
    webhook.old_secret, webhook.secret = webhook.secret, _new_secret()
    webhook.old_secret_until = clock.now() + SECRET_OVERLAP
    webhook.save()
    audit_entries.record("webhook.secret_rotated", webhook, by)
    return webhook


@transaction.atomic
def remove_webhook(webhook_id: int, *, by: Person) -> None:
    webhook = _to_change(webhook_id, by)
    blank = {"url": "", "secret": "", "old_secret": "", "enabled": False, "team": None}
    Webhook.objects.filter(pk=webhook.pk).update(removed_at=clock.now(), **blank)
    audit_entries.record("webhook.removed", webhook, by)


@transaction.atomic
def send_test(webhook_id: int, *, by: Person) -> Delivery:
    webhook = _to_send_to(webhook_id, by)
    is_slack = webhook.format == Format.SLACK
    body = messages.test_for_slack() if is_slack else messages.test_for_programs()
    test = Delivery.objects.create(
        webhook=webhook, event=messages.TEST, subject=f"A test by {by.name}", body=body
    )
    delivery.enqueue(webhook, [test])
    audit_entries.record("webhook.tested", webhook, by)
    return test


@transaction.atomic
def send_again(webhook_id: int, delivery_id: UUID, *, by: Person) -> Delivery:
    """Queue a delivery again. It keeps its id, so a receiver can recognise a duplicate."""
    webhook = _to_send_to(webhook_id, by)
    if not _queue_again(webhook, named := webhook.deliveries.filter(id=delivery_id)):
        raise NotFound(f"This webhook has no delivery {delivery_id}.")
    audit_entries.record("webhook.sent_again", webhook, by, f"Delivery {delivery_id}")
    return named.get()


@transaction.atomic
def send_failed_again(webhook_id: int, *, by: Person) -> int:
    webhook = _to_send_to(webhook_id, by)
    if count := _queue_again(webhook, webhook.deliveries.filter(status=Delivery.Status.FAILED)):
        audit_entries.record("webhook.sent_again", webhook, by, f"Every failed delivery ({count})")
    return count


def _to_change(webhook_id: int, by: Person) -> Webhook:
    require(by, Permission.ADMINISTER)
    return lookup.get_webhook(webhook_id, by=by, lock=True)


def _to_send_to(webhook_id: int, by: Person) -> Webhook:
    require(by, Permission.ADMINISTER)
    webhook = lookup.get_webhook(webhook_id, by=by)
    if not webhook.enabled:
        raise Conflict("This webhook is off. Turn it on first.")
    return webhook


def _queue_again(webhook: Webhook, deliveries: QuerySet[Delivery]) -> int:
    now = clock.now()
    count = deliveries.update(status=Delivery.Status.PENDING, due_at=now, failures=0)
    delivery.enqueue(webhook, _pending(webhook).filter(due_at=now))
    return count


def _pending(webhook: Webhook) -> QuerySet[Delivery]:
    pending = Delivery.objects.filter(webhook=webhook, due_at__isnull=False)
    return pending.order_by("created_at").only("session_id", "due_at", "failures")


def _set(webhook: Webhook, given: dict[str, Any]) -> list[str]:
    """Check and save the given fields, and name those that differ."""
    values = {name: each.strip() if isinstance(each, str) else each for name, each in given.items()}
    if errors := [FieldError((n,), fault) for n, v in values.items() if (fault := _fault(n, v))]:
        raise Invalid(errors)
    if "events" in values:
        values["events"] = [topic for topic in Topic.values if topic in values["events"]]
    if "team" in values:
        values["team"] = find_teams([values["team"]], "team").pop() if values["team"] else None
    changed = [name for name, value in values.items() if getattr(webhook, name) != value]
    for name in changed:
        setattr(webhook, name, values[name])
    webhook.label = webhook.label or webhook.host
    webhook.save()
    return changed


def _fault(field: str, value: Any) -> str | None:
    match field:
        case "url":
            try:
                addresses.checked(value)
            except addresses.Refused as refusal:
                return str(refusal)
        case "label" if len(value) > _LONGEST_LABEL:
            return f"Use at most {_LONGEST_LABEL} characters."
        case "format" if value not in Format.values:
            return f"Must be one of {', '.join(Format.values)}."
        case "events" if not value or not set(value) <= set(Topic.values):
            return f"Choose one or more of {', '.join(Topic.values)}."
    return None


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
