from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import LabelField
from agentconsole.runtime.jsontext import JsonObject
from sessions.models import Session


class Schedule(models.Model):
    """At most one row: how long a finished session is kept."""

    days = models.PositiveIntegerField(null=True)  # None keeps it for ever
    includes_audit = models.BooleanField(default=False)
    due_at = models.DateTimeField(default=clock.now)  # when to next look for expired sessions

    @classmethod
    def current(cls) -> "Schedule":
        return cls.objects.first() or cls()

    @property
    def values(self) -> JsonObject:
        return {"days": self.days, "includes_audit": self.includes_audit}


class LegalHold(models.Model):
    """A legal hold on one session, or else on all of a customer's, later ones included."""

    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+")
    customer_id = LabelField(default="", db_index=True)
    reason = LabelField()
    placed_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=clock.now)
