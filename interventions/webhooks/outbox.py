"""Queues deliveries in the transaction of their event, so that both are stored or neither."""

import uuid
from collections.abc import Sequence

from agentconsole.core.realtime import topics
from interventions.models import Interrupt
from interventions.webhooks import delivery, messages
from interventions.webhooks.models import Delivery, Format, Topic, Webhook
from sessions.log.append import Log
from sessions.log.events import Event, InterruptOpened, InterruptResolved
from sessions.models import Session

_TOPICS = frozenset(Topic.values)


def listen(log: Log, events: Sequence[Event]) -> None:
    news = [event for event in events if event.payload.type in _TOPICS]
    webhooks = [each for each in Webhook.covering(log.session) if each.enabled] if news else []
    deliveries = [each for event in news for each in _deliveries(event, log.session, webhooks)]
    if deliveries:
        Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)
        for webhook in webhooks:
            delivery.enqueue(webhook, (each for each in deliveries if each.webhook == webhook))
        topics.announce("webhooks")


def _deliveries(event: Event, session: Session, webhooks: list[Webhook]) -> list[Delivery]:
    interested = [each for each in webhooks if event.payload.type in each.events]
    interrupt = None
    if interested and isinstance(event.payload, InterruptOpened | InterruptResolved):
        interrupt = _own_request(session, event.payload.interrupt_id)
        if interrupt is None:  # a fork has closed its copy of the original's request
            return []
    made = (_delivery(each, event, session, interrupt) for each in interested)
    return [each for each in made if each]


def _own_request(session: Session, interrupt_id: str) -> Interrupt | None:
    needed = Interrupt.objects.only("agent", "tool", "code", "summary", "reason", "storm")
    return needed.filter(id=interrupt_id, session=session).first()


def _delivery(
    webhook: Webhook, event: Event, session: Session, interrupt: Interrupt | None
) -> Delivery | None:
    made = Delivery(
        webhook=webhook,
        session=session,
        event=event.payload.type,
        subject=messages.subject(event, session, interrupt),
    )
    if webhook.format == Format.JSON:
        made.body = messages.for_programs(event, session, interrupt)
    elif interrupt is None or interrupt.storm_id is None:
        made.body = messages.for_slack(event, session, interrupt)
    elif isinstance(event.payload, InterruptOpened):
        # Slack gets one message for a storm. Every request in it makes the same id, and the first
        # wins.
        made.id = uuid.uuid5(uuid.NAMESPACE_OID, f"storm {interrupt.storm_id} {webhook.pk}")
        if Delivery.objects.filter(id=made.id).exists():
            return None
        made.body = messages.storm_for_slack(interrupt)
        made.subject = f"A storm from {interrupt.agent}"
    else:
        return None
    return made
