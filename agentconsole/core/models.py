from django.db import models

from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField


class StoredAnswer(models.Model):
    """The first answer to a POST that had an `Idempotency-Key`."""

    key = models.CharField(max_length=64, primary_key=True)
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    sealed_body = models.BinaryField(default=b"")
    created_at = models.DateTimeField(default=clock.now, db_index=True)


class Heartbeat(models.Model):
    """A process that runs turns. Its counters are here since `/metrics` is served by another."""

    name = models.CharField(max_length=300, primary_key=True)
    seen_at = models.DateTimeField()
    counters = ExactJsonField(default=dict)
