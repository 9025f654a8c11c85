"""Spot checks, and the shares of calls that are drawn for them."""

import uuid

from django.db import models
from django.db.models import Q

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import LabelField, WrittenJsonField
from sessions.models import CallRecord, visible_sessions


class Verdict(models.TextChoices):
    RIGHT = "right"
    WRONG = "wrong"


class Basis(models.TextChoices):
    """What let a call run."""

    RULE = "rule"
    APPROVAL = "approval"
    GRANT = "grant"  # a person's permission for the rest of the session
    DEADLINE = "deadline"  # nobody decided in time, and the rule that asked then allowed it


class SpotCheckQuerySet(models.QuerySet["SpotCheck"]):
    def open(self) -> "SpotCheckQuerySet":
        return self.filter(verdict="")

    def checked(self) -> "SpotCheckQuerySet":
        return self.exclude(verdict="")

    def drawn(self) -> "SpotCheckQuerySet":
        """Keep the random draws. Only these may count in an error rate."""
        return self.filter(share__isnull=False)

    def visible_to(self, person: Person) -> "SpotCheckQuerySet":
        return self.filter(visible_sessions(person.visibility, "call__session__"))


class SpotCheck(models.Model):
    """A write to review after the fact, because it was drawn at random, flagged, or both.

    The verdict is about `call.args`, which are the arguments that ran. A row changes only under
    its session's lock, and is deleted with the session.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    call = models.OneToOneField(CallRecord, models.CASCADE, related_name="spot_check")
    created_at = models.DateTimeField(default=clock.now)
    share = models.FloatField(null=True)  # the chance that it was drawn with; null if it was not

    # The call at its first start. A later attempt changes `call`, but not these.
    started_seq = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    basis = models.CharField(max_length=10, choices=Basis.choices)
    rule = LabelField(default="")  # the rule that allowed it, or that asked for its approval
    rule_scope = models.CharField(max_length=32, default="")  # a digest of what the rule matched
    interrupt_id = models.UUIDField(null=True)  # the request in which it was approved
    deciders = models.ManyToManyField(Person, related_name="+")  # they may not check it
    shown = WrittenJsonField(default=dict)  # if it had no request, the columns that one would have

    flagged_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    flagged_at = models.DateTimeField(null=True)
    flag_comment = LabelField(default="")

    viewer = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+", db_index=False)
    viewed_until = models.DateTimeField(null=True)

    verdict = models.CharField(max_length=5, choices=Verdict.choices, default="")
    comment = LabelField(default="")
    checked_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    checked_at = models.DateTimeField(null=True)

    objects = SpotCheckQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(
                fields=["created_at", "id"], name="spot_check_open", condition=Q(verdict="")
            ),
            models.Index(fields=["-checked_at", "-id"], name="spot_check_history"),
            models.Index(fields=["started_at"], name="spot_check_by_time"),
            models.Index(fields=["rule_scope", "started_at"], name="spot_check_by_rule"),
        )

    @property
    def is_open(self) -> bool:
        return not self.verdict

    @property
    def is_drawn(self) -> bool:
        return self.share is not None

    @property
    def viewed_by(self) -> Person | None:
        """The reviewer who has it on screen now, if anyone has."""
        is_current = self.is_open and self.viewed_until and self.viewed_until > clock.now()
        return self.viewer if is_current else None


class Shares(models.Model):
    """At most one row: the shares of writes that are drawn where no rule names a share."""

    allowed = models.FloatField(default=0)
    approved = models.FloatField(default=0)

    @classmethod
    def current(cls) -> "Shares":
        return cls.objects.first() or cls()
