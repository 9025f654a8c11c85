import uuid

from django.db import models

from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField


class StoredAnswer(models.Model):
    """The first answer to a POST that had an `Idempotency-Key`, or a form's `once` key."""

    key = models.CharField(max_length=64, primary_key=True)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    sealed_body = models.BinaryField(default=b"")
    created_at = models.DateTimeField(default=clock.now, db_index=True)


class Heartbeat(models.Model):
    """A process that runs turns. Its counters are stored, since another one serves `/metrics`."""

    name = models.CharField(max_length=300, primary_key=True)
    seen_at = models.DateTimeField()
    counters = ExactJsonField(default=dict)


def random_key() -> str:
    return uuid.uuid4().hex


class Job(models.Model):
    """A piece of work in the queue of `core.jobs`. The row is deleted when the work is done."""

    kind = models.CharField(max_length=60)
    key = LabelField(default=random_key)  # a kind has at most one job with each key
    lane = LabelField(default="")  # lanes take turns, so a slow one delays no other
    args = ExactJsonField(default=dict)
    session_id = models.UUIDField(null=True)  # the job is deleted with this session
    due_at = models.DateTimeField(default=clock.now)
    attempts = models.PositiveIntegerField(default=0)  # started so far, including a running one
    lease_until = models.DateTimeField(null=True)  # no other attempt starts before this
    claim = models.UUIDField(null=True)  # names the one attempt that may finish the job

    class Meta:
        constraints = (models.UniqueConstraint(fields=["kind", "key"], name="job_key"),)
        indexes = (
            models.Index(fields=["kind", "lane", "due_at", "id"], name="job_due"),
            models.Index(
                fields=["session_id"],
                name="job_session",
                condition=models.Q(session_id__isnull=False),
            ),
        )
