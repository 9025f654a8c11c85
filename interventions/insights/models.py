from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField
from interventions.models import Action, Interrupt
from sessions.models import Session


class Rehearsal(models.Model):
    """One decision that a person tried out on a request. It is deleted with its sandbox."""

    sandbox = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    interrupt = models.ForeignKey(Interrupt, models.SET_NULL, null=True, related_name="+")
    by = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(default=clock.now, db_index=True)
    action = models.CharField(max_length=10, choices=Action.choices)
    revision = models.PositiveIntegerField()
    given = ExactJsonField(null=True)  # the answer, or the new arguments with secrets masked
    comment = LabelField(default="")


class Reservation(models.Model):
    """The session's next request goes to this person."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    until = models.DateTimeField()


class StoredForecast(models.Model):
    """The prediction model, shared so that no page view has to learn it again."""

    key = models.CharField(max_length=64, primary_key=True)  # of the `Visibility` it was learnt for
    learnt_at = models.DateTimeField()
    data = ExactJsonField()
