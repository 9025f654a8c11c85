"""The conversations and calls of outside agents. They change under the session's lock."""

from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core.fields import ExactJsonField, LabelField
from interventions.models import Interrupt
from sessions.files import StoredEvidence
from sessions.models import CallRecord, Session
from sessions.ports import Proposal


class Conversation(models.Model):
    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    # a digest of the service, the agent and the conversation
    name = models.CharField(max_length=24, unique=True)
    recent = ExactJsonField(default=list)  # digests of the last messages in the log
    results = ExactJsonField(default=list)  # digests of the last results that were sent


class OutsideCall(models.Model):
    """The call that one `key` names.

    Its arguments are stored in its latest request, or in a rule's verdict.
    """

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        FINISHED = "finished"

    id = models.CharField(max_length=40, primary_key=True)  # its id in the log
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    service = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=24)  # a digest
    # It begins with a rule's verdict or with a request, and may have later requests.
    verdict = models.ForeignKey(CallRecord, models.CASCADE, null=True, related_name="+")
    first = models.ForeignKey(Interrupt, models.CASCADE, null=True, related_name="+")
    latest = models.ForeignKey(Interrupt, models.CASCADE, null=True, related_name="+")
    timeout = models.FloatField()
    # A verdict has no place for these, and a later request about the call shows them.
    preview = LabelField(default="")
    evidence = ExactJsonField(default=list)

    state = models.CharField(max_length=10, choices=State.choices, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    reports = ExactJsonField(default=dict)  # a digest of what each attempt has reported
    paused_attempt = models.PositiveIntegerField(default=0)  # the latest that reported a pause
    is_paused = models.BooleanField(default=False)  # its next start goes on from that pause
    waiting_for = ExactJsonField(default=list)  # the ids of requests that its running body awaits
    outcome = ExactJsonField(null=True)
    due_at = models.DateTimeField(null=True)  # when its session's job must look at it

    class Meta:
        constraints = (models.UniqueConstraint(fields=["service", "key"], name="outside_key"),)
        indexes = (
            models.Index(
                fields=["due_at"], name="outside_due", condition=models.Q(due_at__isnull=False)
            ),
            models.Index(
                fields=["session"], name="outside_running", condition=models.Q(state="running")
            ),
        )

    @property
    def beginning(self) -> Interrupt:
        """Return the request whose id the agent was given, or the verdict in the form of one."""
        begun = Interrupt.from_record(self.verdict) if self.verdict else self.first
        assert begun is not None
        return begun

    @property
    def tool(self) -> str:
        begun = self.verdict or self.first
        assert begun is not None
        return begun.tool

    @property
    def proposal(self) -> Proposal:
        request, shown = self.latest or self.beginning, self.latest or self
        return Proposal(
            call_id=self.id,
            tool=request.tool,
            effect="write",
            args=request.args,
            schema=request.schema,
            summary=request.summary,
            facts=request.facts,
            preview=shown.preview,
            evidence=tuple(map(StoredEvidence.model_validate, shown.evidence)),
            allowed_by=self.verdict.rule if self.verdict else None,
            facts_stale=request.facts_stale,
            modifiable=request.modifiable and not self.is_paused,
            is_resuming=self.is_paused,
            locked=tuple(request.locked),
            secret=tuple(request.secret),
        )
