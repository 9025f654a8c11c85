"""What people decide and write about a request. These rows change under the session's lock."""

from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField
from interventions.models.interrupts import Action, Interrupt


class Decision(models.Model):
    """One person's answer to one revision. It no longer counts once there is a later revision."""

    interrupt = models.ForeignKey(Interrupt, models.CASCADE, related_name="decisions")
    by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=clock.now)
    action = models.CharField(max_length=10, choices=Action.choices)
    revision = models.PositiveIntegerField(default=1)
    args = ExactJsonField(null=True)  # of a modification, with secrets masked
    value = ExactJsonField(null=True)
    comment = LabelField(default="")
    in_batch = models.BooleanField(default=False)
    seconds_on_screen = models.FloatField(null=True)  # known only if it was made in the panel

    class Meta:
        ordering = ("id",)


class Note(models.Model):
    """A note between staff. It is kept out of the log, so no model or customer can read it."""

    class Occasion(models.TextChoices):
        NOTE = "note"
        ASSIGNED = "assigned"
        RELEASED = "released"
        ESCALATED = "escalated"

    interrupt = models.ForeignKey(Interrupt, models.CASCADE, related_name="notes")
    by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=clock.now)
    occasion = models.CharField(max_length=10, choices=Occasion.choices, default=Occasion.NOTE)
    text = LabelField()

    class Meta:
        ordering = ("id",)
