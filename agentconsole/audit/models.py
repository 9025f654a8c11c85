from contextlib import suppress
from typing import Any

from django.db import models

from agentconsole.core import clock
from agentconsole.core.fields import LabelField, WrittenJsonField
from agentconsole.core.search.index import TokensField


class DetailsField(WrittenJsonField):
    """JSON that still loads after tampering, so that verification can name the entry."""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        with suppress(ValueError):
            data = super().from_db_value(value, expression, connection)
            if data is None or isinstance(data, dict):
                return data
        return {"unreadable": value}


class Entry(models.Model):
    """A link of the chain. It never changes, so it holds nothing about a customer."""

    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    action = models.CharField(max_length=60)
    actor = LabelField()
    agent = LabelField()
    tool = LabelField()
    session_id = models.UUIDField(null=True)
    digest = models.CharField(max_length=64)  # of its details
    key_id = models.CharField(max_length=16)
    previous = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    class Meta:
        indexes = (
            models.Index(fields=["at"], name="audit_by_time"),
            models.Index(fields=["action", "seq"], name="audit_by_action"),
            models.Index(fields=["actor", "seq"], name="audit_by_actor"),
            models.Index(fields=["agent", "seq"], name="audit_by_agent"),
            models.Index(fields=["tool", "seq"], name="audit_by_tool"),
            models.Index(fields=["session_id", "seq"], name="audit_by_session"),
        )

    @property
    def kept_details(self) -> "Details | None":
        """Return the entry's details, or None if they have been erased."""
        return getattr(self, "details", None)


class Details(models.Model):
    """The erasable half of an entry. Once its salt is gone, the digest cannot confirm a guess."""

    entry = models.OneToOneField(
        Entry, models.DO_NOTHING, primary_key=True, related_name="details", db_constraint=False
    )
    salt = models.CharField(max_length=32)
    subject = LabelField()
    customer_id = LabelField()
    data = DetailsField()

    class Meta:
        indexes = (models.Index(fields=["customer_id", "entry"], name="audit_by_customer"),)


class EntryIndex(models.Model):
    """An entry's row in the search index. It is derived, and no part of the chain."""

    id = models.BigIntegerField(primary_key=True)  # the entry's `seq`
    tokens = TokensField()


class Key(models.Model):
    """The fingerprint of a key that has signed the chain. The highest number is in use."""

    number = models.PositiveIntegerField(primary_key=True)
    fingerprint = models.CharField(max_length=16, unique=True)
    sealed_predecessor = models.TextField(default="")
    created_at = models.DateTimeField(default=clock.now)


class Check(models.Model):
    """What a verification found, and the head that the next one must still find."""

    at = models.DateTimeField(default=clock.now)
    head_seq = models.BigIntegerField()
    head_hash = models.CharField(max_length=64)
    broken_at = models.BigIntegerField(null=True)
    fault = LabelField(default="")

    @property
    def finding(self) -> str:
        return f"Entry {self.broken_at} {self.fault}." if self.fault else ""
