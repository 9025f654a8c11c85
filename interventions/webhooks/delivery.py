"""Sends deliveries as background jobs, and records each attempt on its delivery."""

from collections.abc import Iterable
from dataclasses import replace

from django.db import transaction

from agentconsole.core import clock, jobs
from agentconsole.core.jobs import Job
from agentconsole.core.realtime import topics
from agentconsole.runtime.backoff import Backoff
from agentconsole.runtime.loops import BackgroundLoop
from interventions.webhooks import audit_entries, sending
from interventions.webhooks.models import MAX_WEBHOOKS, Attempt, Delivery, Format, Webhook

WAITS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)

_KEPT_ATTEMPTS = 20
_GONE = 410

_loop = BackgroundLoop("agentconsole-webhooks")


def enqueue(webhook: Webhook, deliveries: Iterable[Delivery]) -> None:
    """Have pending deliveries sent when they are due. Each webhook is a lane of the queue."""
    queued = (
        Job(
            key=str(each.id),
            lane=str(webhook.pk),
            session_id=each.session_id,
            due_at=each.due_at,
            attempts=each.failures,
        )
        for each in deliveries
        if each.due_at
    )
    jobs.enqueue(SLACK if webhook.format == Format.SLACK else JSON, *queued)


def _send(job: Job) -> None:
    sendable = Delivery.objects.filter(status=Delivery.Status.PENDING, webhook__enabled=True)
    delivery = sendable.select_related("webhook").filter(id=job.key).first()
    if delivery is None:  # turning a webhook on queues its pending deliveries again
        return
    if _has_left_the_team(delivery):
        _withhold(job, delivery)
        return
    with jobs.without_database(job):
        sent = _loop.submit(sending.send(delivery)).result()
    if sent.attempt.status == _GONE:
        _turn_off(delivery.webhook)
    _record(job, sent)


def _has_left_the_team(delivery: Delivery) -> bool:
    """A retry can come hours later, after the agent has moved or the webhook has been bound."""
    if delivery.webhook.team_id is None or delivery.session is None:
        return False
    return delivery.webhook_id not in (each.pk for each in Webhook.covering(delivery.session))


@transaction.atomic
def _withhold(job: Job, delivery: Delivery) -> None:
    if jobs.finish(job):
        why = Attempt(at=clock.now(), detail="Not sent: the session is not this webhook's team's.")
        attempts = [*delivery.attempts, why.model_dump(mode="json")]
        Delivery.objects.filter(id=job.key).update(attempts=attempts[-_KEPT_ATTEMPTS:])
        _mark_failed(job)


@transaction.atomic
def _record(job: Job, sent: sending.Sent) -> None:
    row = Delivery.objects.filter(id=job.key)
    delivery = row.select_for_update().only("attempts").first()
    if delivery is None:  # erased with its session
        return
    attempts = [*delivery.attempts, sent.attempt.model_dump(mode="json")]
    row.update(attempts=attempts[-_KEPT_ATTEMPTS:])
    if sent.attempt.succeeded:
        if jobs.finish(job):
            row.update(status=Delivery.Status.DELIVERED, due_at=None)
    elif sent.attempt.status == _GONE:
        if jobs.finish(job):
            _mark_failed(job)
    elif due_at := jobs.retry(job, min_wait=min(sent.retry_after or 0, WAITS[-1])):
        row.update(due_at=due_at, failures=job.attempts)
    topics.announce("webhooks")


def _mark_failed(job: Job) -> None:
    Delivery.objects.filter(id=job.key).update(status=Delivery.Status.FAILED, due_at=None)
    topics.announce("webhooks")


@transaction.atomic
def _turn_off(webhook: Webhook) -> None:
    """Turn a webhook off after a 410, which in Standard Webhooks asks for no more messages."""
    if Webhook.objects.filter(pk=webhook.pk, url=webhook.url, enabled=True).update(enabled=False):
        webhook.enabled = False
        summary = "Turned off, since the receiver answered 410"
        audit_entries.record("webhook.changed", webhook, None, summary)


JSON = jobs.JobKind(
    "webhook.json",
    _send,
    max_attempts=len(WAITS) + 1,
    backoff=Backoff(WAITS, jitter=(1, 1.2)),
    on_give_up=_mark_failed,
    concurrency=4 * MAX_WEBHOOKS,  # so that dead receivers cannot take every thread
    lane_concurrency=4,
)
# Slack gets one message at a time, since people read them in order.
SLACK = replace(JSON, name="webhook.slack", concurrency=MAX_WEBHOOKS, lane_concurrency=1)
