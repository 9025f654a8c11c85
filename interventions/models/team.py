"""Who is online and available, what they have open, and what they have been told."""

from datetime import timedelta

from django.db import models
from django.db.models import Exists, OuterRef
from django.urls import reverse

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField
from interventions.models.interrupts import Interrupt
from interventions.models.storms import Storm
from sessions.models import Session

# Long enough for a reload, and for a hidden tab, whose timers run only once a minute.
AWAY_AFTER = timedelta(seconds=75)


class PresenceQuerySet(models.QuerySet["Presence"]):
    def on_duty(self) -> "PresenceQuerySet":
        return self.filter(available=True, online_until__gt=clock.now())


class Presence(models.Model):
    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="presence")
    available = models.BooleanField(default=False)  # set by the person
    online_until = models.DateTimeField(default=clock.now)  # an open console keeps extending it
    route_at = models.DateTimeField(null=True, default=clock.now)  # when to search for their work
    searched = ExactJsonField(null=True)  # see `routing.search.Searched`
    routed_at = models.DateTimeField(null=True)

    objects = PresenceQuerySet.as_manager()

    @property
    def online(self) -> bool:
        return self.online_until > clock.now()


class Viewing(models.Model):
    interrupt = models.ForeignKey(Interrupt, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    until = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["interrupt", "person"], name="viewing"),)


class NoticeQuerySet(models.QuerySet["Notice"]):
    def visible_to(self, person: Person) -> "NoticeQuerySet":
        """Keep the notices, to anyone, whose request, storm or session this person may see."""
        if person.visibility.is_everything:
            return self.all()
        requests = Interrupt.objects.visible_to(person).filter(pk=OuterRef("interrupt"))
        storms = Storm.objects.visible_to(person).filter(pk=OuterRef("storm"))
        sessions = Session.objects.visible_to(person).filter(pk=OuterRef("session"))
        return self.filter(Exists(requests) | Exists(storms) | Exists(sessions))


class Notice(models.Model):
    """Something that one person is told in the console, and by email if they have an address."""

    class Kind(models.TextChoices):
        ASSIGNED = "assigned"
        ESCALATED = "escalated"
        CALL_FAILED = "call_failed"
        STORM = "storm"
        RULE_DEMOTED = "rule_demoted"
        CONVERSATION = "conversation"
        MESSAGE = "message"
        POLICY_REVIEW = "policy_review"

    person = models.ForeignKey(Person, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind.choices)
    interrupt = models.ForeignKey(Interrupt, models.CASCADE, null=True, related_name="+")
    storm = models.ForeignKey(Storm, models.CASCADE, null=True, related_name="+")
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+")
    title = LabelField()
    text = LabelField(default="")
    at = models.DateTimeField(default=clock.now)
    read_at = models.DateTimeField(null=True)

    objects = NoticeQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=["person", "-id"], name="notice_by_person"),)

    @property
    def path(self) -> str:
        """The page of what it is about. A notice that names nothing is about the policy."""
        if self.kind == self.Kind.POLICY_REVIEW:
            return reverse("proposals")
        if self.session_id:
            return reverse("session", args=[self.session_id])
        if self.interrupt_id:
            return reverse("request", args=[self.interrupt_id])
        return reverse("storm", args=[self.storm_id]) if self.storm_id else reverse("policy")
