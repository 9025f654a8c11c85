"""Requests for a person. These rows change only under the session's lock."""

import uuid
from datetime import datetime, timedelta
from typing import Any, Self, cast

from django.db import models
from django.db.models import F, Q

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.fields import ExactJsonField, LabelField, WrittenJsonField
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject, digest, same
from agentconsole.sdk.operations import Effect, Priority
from interventions.context.call_context import CallContext
from interventions.policy.cases import Case
from interventions.policy.terms import Terms
from sessions.files import StoredEvidence
from sessions.models import CallRecord, Mode, Session, visible_sessions

PRIORITIES: tuple[Priority, ...] = ("critical", "high", "normal", "low")

_IF_AGREED = "A rule allows this call only if a second opinion agrees, as its start will show."


class Kind(models.TextChoices):
    APPROVAL = "approval"
    UNKNOWN_OUTCOME = "unknown_outcome"
    QUESTION = "question"
    LOOP_GUARD = "loop_guard"
    HAND_OVER = "hand_over"


class Status(models.TextChoices):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    ANSWERED = "answered"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Action(models.TextChoices):
    APPROVE = "approve"
    MODIFY = "modify"
    ANSWER = "answer"
    REJECT = "reject"


class Assignment(models.TextChoices):
    """How a request came to its assignee. Only a routed one is taken back when they leave."""

    ROUTED = "routed"
    CLAIMED = "claimed"
    ASSIGNED = "assigned"


_ACTIONS: dict[str, tuple[Action, ...]] = {
    Kind.APPROVAL: (Action.APPROVE, Action.MODIFY, Action.REJECT),
    Kind.UNKNOWN_OUTCOME: (Action.ANSWER, Action.APPROVE, Action.REJECT),
    Kind.QUESTION: (Action.ANSWER, Action.REJECT),
    Kind.LOOP_GUARD: (Action.APPROVE, Action.REJECT),
    Kind.HAND_OVER: (Action.APPROVE, Action.REJECT),
}
_OPEN = Q(status="open")


def without_deadline(opened_at: datetime | None = None) -> datetime:
    """Return the sort time of a request that has no deadline.

    It sorts after every deadline, oldest first, so that one index can keep the queue's order.
    """
    return (opened_at or clock.now()) + timedelta(days=365_000)


class InterruptQuerySet(models.QuerySet["Interrupt"]):
    def open(self) -> "InterruptQuerySet":
        return self.filter(_OPEN)

    def without_unread_messages(self) -> "InterruptQuerySet":
        return self.filter(last_message__lte=F("read_through"))

    def by_urgency(self) -> "InterruptQuerySet":
        return self.order_by("rank", "order_at", "id")

    def visible_to(self, person: Person) -> "InterruptQuerySet":
        return self.filter(visible_sessions(person.visibility, "session__"))


class Interrupt(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    session = models.ForeignKey(Session, models.CASCADE, related_name="interrupts")
    kind = models.CharField(max_length=20, choices=Kind.choices)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN)
    opened_at = models.DateTimeField(default=clock.now)
    opened_seq = models.PositiveIntegerField(default=1)

    # Copied from the session and the arguments, so that lists and searches need no join.
    agent = LabelField()
    customer_id = LabelField(default="")
    customer_name = LabelField(default="")
    search_text = LabelField(default="")

    # What is asked. Secret arguments are not masked here, so show only `shown_args`.
    summary = LabelField(default="")
    call_id = models.CharField(max_length=200, default="")
    tool = LabelField(default="")
    effect = models.CharField(max_length=10, default="")
    ref = LabelField(default="")
    tool_version = LabelField(default="")
    model = LabelField(default="")
    schema = ExactJsonField(default=dict)  # of the arguments, or of a question's answer
    default = ExactJsonField(null=True)  # a question's suggested answer
    proposed_args = ExactJsonField(null=True)
    args = ExactJsonField(null=True)  # of the latest revision
    revision = models.PositiveIntegerField(default=1)
    modifiable = models.BooleanField(default=True)
    locked = ExactJsonField(default=list)
    secret = ExactJsonField(default=list)
    facts = WrittenJsonField(default=dict)
    facts_stale = models.BooleanField(default=False, db_default=False)  # sent for other arguments
    preview = LabelField(default="")
    evidence = ExactJsonField(default=list)
    stored_context = WrittenJsonField(null=True)
    check_count = models.PositiveSmallIntegerField(default=0, db_default=0)  # in the context
    target = models.CharField(max_length=24, default="", db_default="")  # names the changed record
    looked_up_at = models.DateTimeField(null=True)  # when the tool's hooks last ran

    # The customer's messages, by their `seq` in the root session, until the request closes.
    last_message = models.PositiveIntegerField(default=0, db_default=0)
    read_through = models.PositiveIntegerField(default=0, db_default=0)  # when the agent asked
    unread_text = LabelField(default="", db_default="")  # the start of the newest unread one

    # Why it stopped, and on which terms it can go on.
    code = LabelField()
    reason = LabelField(default="")
    rule = LabelField(default="")
    policy_version = models.PositiveIntegerField(default=0)
    stored_terms = ExactJsonField(default=dict)
    approvers = ExactJsonField(default=list)  # the names of those who have approved this revision

    # Its place in the queue.
    rank = models.PositiveSmallIntegerField(default=PRIORITIES.index("normal"))
    order_at = models.DateTimeField(default=without_deadline)
    deadline_at = models.DateTimeField(null=True)
    deadline_missed = models.BooleanField(default=False)
    escalated_at = models.DateTimeField(null=True)
    escalated_to = LabelField(default="")  # a skill, or else the supervisors
    assignee = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    assignment = models.CharField(max_length=10, choices=Assignment.choices, default="")
    offered_at = models.DateTimeField(default=clock.now)  # when it last became free to route
    released_by = ExactJsonField(default=list)  # the ids of people not to route it back to
    storm = models.ForeignKey(
        "Storm", models.SET_NULL, null=True, related_name="interrupts", db_index=False
    )

    # How it ended.
    resolved_at = models.DateTimeField(null=True)
    resolved_seq = models.PositiveIntegerField(null=True)
    decided_by = models.ForeignKey(
        Person, models.PROTECT, null=True, related_name="+", db_index=False
    )
    comment = LabelField(default="")
    value = ExactJsonField(null=True)
    call_outcome = models.CharField(max_length=10, default="")  # an `Outcome`, or "unknown"

    objects = InterruptQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(
                fields=["rank", "order_at", "id"],
                name="interrupt_queue",
                condition=_OPEN & Q(storm=None),
            ),
            models.Index(
                fields=["storm", "rank", "order_at", "id"],
                name="interrupt_by_storm",
                condition=_OPEN & Q(storm__isnull=False),
            ),
            models.Index(
                fields=["assignee", "rank", "order_at", "id"],
                name="interrupt_by_assignee",
                condition=_OPEN & Q(assignee__isnull=False),
            ),
            models.Index(
                fields=["rank", "order_at", "id"],
                name="interrupt_escalated",
                condition=_OPEN & Q(escalated_at__isnull=False),
            ),
            models.Index(
                fields=["deadline_at"],
                name="interrupt_deadline",
                condition=_OPEN & Q(deadline_missed=False, deadline_at__isnull=False),
            ),
            models.Index(
                fields=["target"], name="interrupt_by_target", condition=_OPEN & ~Q(target="")
            ),
            models.Index(fields=["opened_at", "id"], name="interrupt_oldest", condition=_OPEN),
            models.Index(fields=["-opened_at", "-id"], name="interrupt_newest"),
            models.Index(fields=["-resolved_at", "-id"], name="interrupt_history"),
            models.Index(fields=["customer_id", "-opened_at"], name="interrupt_by_customer"),
        )

    @classmethod
    def from_record(cls, call: CallRecord) -> Self:
        """Describe a call that a rule settled as a closed request. This is never saved."""
        copied = ("id", "session", "call_id", "agent", "customer_id", "tool", "effect", "summary")
        also = ("args", "secret", "locked", "modifiable", "schema", "facts", "rule")
        is_denied = bool(call.denial)
        code, reason = "denied" if is_denied else "allowed", call.denial
        if call.is_verdict and not call.rule:
            code, reason = "allowed_if_agreed", _IF_AGREED
        return cls(
            **{name: getattr(call, name) for name in (*copied, *also)},
            kind=Kind.APPROVAL,
            status=Status.REJECTED if is_denied else Status.APPROVED,
            code=code,
            reason=reason,
            comment=call.denial,
            customer_name=call.session.customer_name,
            proposed_args=call.args,
            opened_at=call.created_at,
            opened_seq=call.started_seq or call.session.last_seq,
            resolved_at=call.created_at,
            call_outcome="" if is_denied else call.outcome,
        )

    @property
    def is_open(self) -> bool:
        return self.status == Status.OPEN

    @property
    def is_outside(self) -> bool:
        return self.session.mode == Mode.OUTSIDE

    @property
    def unread_message(self) -> int | None:
        """The `seq` of the customer's newest message, if the agent asked without having read it."""
        return self.last_message if self.last_message > self.read_through else None

    @property
    def was_given_back(self) -> bool:
        return self.status == Status.CANCELLED and self.decided_by_id is not None

    @property
    def is_returned_conversation(self) -> bool:
        """Whether it asks for a new holder of a conversation. No call waits for such a request."""
        return self.kind == Kind.HAND_OVER and not self.call_id

    @property
    def priority(self) -> Priority:
        return PRIORITIES[self.rank]

    @property
    def terms(self) -> Terms:
        return Terms.model_validate({"code": self.code, "reason": self.reason} | self.stored_terms)

    @property
    def case(self) -> Case:
        """Return the latest revision as the case that a rule's conditions judge."""
        asked = self.kind == Kind.QUESTION
        return Case(
            agent=self.agent,
            tool=self.tool or None,
            question=self.code if asked else None,
            effect=cast(Effect, self.effect or "write"),
            args={"reason": self.summary, "default": self.default} if asked else self.args or {},
            schema=self.schema,
            facts=self.facts,
            facts_stale=self.facts_stale,
            outside=self.is_outside,
            metadata=self.session.metadata,
            customer=self.session.customer,
            load_records=lambda: self.context.for_conditions(self.shown_args or {}),
        )

    @property
    def is_judged_by_rules(self) -> bool:
        return self.kind in (Kind.APPROVAL, Kind.QUESTION) or (
            self.kind == Kind.HAND_OVER and bool(self.tool)
        )

    @property
    def actions(self) -> tuple[Action, ...]:
        """Return the actions that this request offers.

        `authority` says which of them a given person may take.
        """
        offered = _ACTIONS[self.kind] if self.is_open else ()
        return tuple(each for each in offered if self.modifiable or each != Action.MODIFY)

    @property
    def modified(self) -> bool:
        return not same(self.args, self.proposed_args)

    @property
    def shown_args(self) -> JsonObject | None:
        return self.shown(self.args)

    @property
    def secret_args(self) -> JsonObject:
        return {name: each for name, each in (self.args or {}).items() if name in self.secret}

    @property
    def shown_proposed_args(self) -> JsonObject | None:
        return self.shown(self.proposed_args)

    @property
    def shown_facts(self) -> JsonObject:
        """Return the facts with secret values masked, for display.

        Rules judge the unmasked facts, or a well-chosen secret could hide a fact from them.
        """
        shown: JsonObject = masking.mask_in_value(self.facts, self.args or {}, self.secret)
        return shown

    @property
    def facts_version(self) -> str:
        """A digest of what the tool's hooks said, which changes if a refresh finds anything new."""
        said = [each.text for each in self.context.hook_checks]
        return digest([self.shown_facts, self.preview, self.evidence, said])

    @property
    def can_be_refreshed(self) -> bool:
        """Whether its tool's hooks can run again. Release 0.1.0 did not note that they had run."""
        has_hooks = self.looked_up_at or self.facts or self.preview or self.evidence
        is_ours = self.is_open and self.kind == Kind.APPROVAL and not self.is_outside
        return is_ours and bool(has_hooks)

    @property
    def context(self) -> CallContext:
        return CallContext.model_validate(self.stored_context or {})

    @property
    def exhibits(self) -> list[StoredEvidence]:
        return [StoredEvidence.model_validate(each) for each in self.evidence]

    def is_visible_to(self, person: Person) -> bool:
        return person.visibility.is_everything or self.session.is_visible_to(person)

    def shown(self, args: JsonObject | None) -> JsonObject | None:
        return None if args is None else masking.mask_arguments(args, self.secret)

    def change(self, **fields: Any) -> None:
        """Set these fields, and store only them."""
        for name, value in fields.items():
            setattr(self, name, value)
        sql.save(self, fields)
