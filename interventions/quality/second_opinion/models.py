"""Second opinions. A row changes only under its session's lock, and is deleted with the session."""

from typing import Any

from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField, WrittenJsonField
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from sessions.models import CallRecord, Session, visible_sessions


class Verdict(models.TextChoices):
    APPROVE = "approve"
    MODIFY = "modify"
    REJECT = "reject"
    UNSURE = "unsure"


OBJECTIONS = (Verdict.MODIFY, Verdict.REJECT)


def digest_of(tool: str, args: JsonObject | None) -> str:
    """Name one revision of a call, secret arguments included."""
    return jsontext.digest([tool, args])


class OpinionQuerySet(models.QuerySet["Opinion"]):
    def about(self, session: Session, call_id: str, tool: str, args: Any) -> "OpinionQuerySet":
        return self.filter(session=session, call_id=call_id, digest=digest_of(tool, args))

    def objections(self) -> "OpinionQuerySet":
        return self.filter(verdict__in=OBJECTIONS)

    def awaited(self) -> "OpinionQuerySet":
        """Keep the unanswered opinions for which a call is still held."""
        return self.filter(verdict="", wait_until__gt=clock.now(), interrupt=None, is_decided=False)

    def disclosable(self) -> "OpinionQuerySet":
        """Keep the opinions about calls that nobody still has to decide or to spot-check.

        Whatever shows or counts an opinion other than an objection must start from these. A
        person who knew of an approval would stop reading.
        """
        being_checked = CallRecord.objects.filter(
            session=models.OuterRef("session"),
            call_id=models.OuterRef("call_id"),
            spot_check__verdict="",
        )
        answered = self.filter(is_decided=True).exclude(verdict="")
        return answered.exclude(models.Exists(being_checked))

    def visible_to(self, person: Person) -> "OpinionQuerySet":
        return self.filter(visible_sessions(person.visibility, "session__"))


class Opinion(models.Model):
    """What the second model says about one revision of one call. No column holds a secret."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+", db_index=False)
    call_id = models.CharField(max_length=200)
    digest = models.CharField(max_length=24)
    call = WrittenJsonField()  # a `briefing.Call`
    through = models.PositiveIntegerField()  # the `seq` of the last event that the model may read
    asked_at = models.DateTimeField(default=clock.now)
    wait_until = models.DateTimeField(null=True)  # set if an allow rule holds the call for it
    interrupt = models.ForeignKey(Interrupt, models.CASCADE, null=True, related_name="+")
    is_decided = models.BooleanField(default=False)  # the call no longer waits for anyone

    verdict = models.CharField(max_length=7, choices=Verdict.choices, default="")
    given_seq = models.PositiveIntegerField(null=True)  # the log's last `seq` when it answered
    reason = LabelField(default="")
    quotes = ExactJsonField(default=list)
    change = WrittenJsonField(default=dict)  # only the arguments that it would change
    has_failed = models.BooleanField(default=False)  # it is unsure for lack of a usable answer
    model = LabelField(default="")
    usage = ExactJsonField(null=True)  # a `TokenUsage`
    is_counted = models.BooleanField(default=False)  # its usage is in the session's log

    objects = OpinionQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["session", "call_id", "digest"], name="opinion_once"),
        )
        indexes = (models.Index(fields=["asked_at"], name="opinion_by_time"),)

    @property
    def is_objection(self) -> bool:
        return self.verdict in OBJECTIONS

    @property
    def holds_its_call(self) -> bool:
        """Whether an allow rule asked for it, and the call has neither run nor gone to a person."""
        return self.wait_until is not None and self.interrupt_id is None and not self.is_decided
