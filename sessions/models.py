import uuid
from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from typing import Any

from django.db import models

from agentconsole.accounts.models import Person, TeamAgent
from agentconsole.accounts.visibility import Visibility
from agentconsole.core import clock
from agentconsole.core.fields import (
    ExactJsonField,
    LabelField,
    PackedJsonField,
    WrittenJsonField,
    storable,
)
from agentconsole.core.search.index import TokensField
from agentconsole.core.search.words import fold
from agentconsole.sdk.context import Context, Customer
from sessions.log import events, messages

_TITLE_CHARS = 120


class Status(models.TextChoices):
    RUNNING = "running"
    WAITING = "waiting"
    IDLE = "idle"
    FAILED = "failed"


class Mode(models.TextChoices):
    LIVE = "live"
    OUTSIDE = "outside"  # its agent runs elsewhere, so no runner ever takes it
    GATEWAY = "gateway"  # an MCP client makes its calls, which a runner runs; it has no turns
    REHEARSAL = "rehearsal"  # no write runs, no request opens and no listener is called


def visible_sessions(visibility: Visibility, path: str = "") -> models.Q:
    """Return the condition that a session is visible, or the one at a path such as `session__`."""
    condition = models.Q()
    if visibility.started_by is not None:
        condition &= models.Q((f"{path}started_by", visibility.started_by))
    if hidden := sorted(visibility.hidden_agents):
        condition &= ~owned_by(hidden, path)
    if only := sorted(visibility.only_agents):
        condition &= owned_by(only, path)
    return condition


def owned_by(agents: Iterable[Any], path: str = "") -> models.Q:
    """Return the condition that a session's `owning_agent` is one of these, or of a subquery's."""
    is_root = models.Q((f"{path}root_agent", ""), (f"{path}agent__in", agents))
    return is_root | models.Q((f"{path}root_agent__in", agents))


def in_team_of(agent: str) -> models.Q:
    """Return a filter for the sessions of this agent's team.

    If the agent has no team, it matches the sessions of all agents that have none.
    """
    team_agents = TeamAgent.objects.values("name")
    if team_agents.filter(name=agent).exists():
        return owned_by(team_agents.filter(team__agents__name=agent))
    return ~owned_by(team_agents)


class SessionQuerySet(models.QuerySet["Session"]):
    def without_rehearsals(self) -> "SessionQuerySet":
        return self.exclude(mode=Mode.REHEARSAL)

    def visible_to(self, person: Person) -> "SessionQuerySet":
        return self.filter(visible_sessions(person.visibility))

    def family(self, root_id: uuid.UUID) -> "SessionQuerySet":
        """Return a root session and all its sub-agents."""
        return self.filter(models.Q(id=root_id) | models.Q(root_id=root_id))


class Session(models.Model):
    """One conversation or task with one agent.

    The fields after the first block summarize its log, and change only in `sessions.log.append`.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = LabelField()
    mode = models.CharField(max_length=10, choices=Mode.choices, default=Mode.LIVE)
    title = LabelField(default="")
    customer_id = LabelField(default="")
    customer_name = LabelField(default="")
    customer_url = LabelField(default="")
    metadata = ExactJsonField(default=dict)
    started_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=clock.now)
    forked_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    forked_at = models.PositiveIntegerField(null=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    parent_call_id = models.CharField(max_length=40, default="")
    root_id = models.UUIDField(null=True)  # for a sub-agent, the session at the top
    root_agent = LabelField(default="", db_default="")  # see `owning_agent`
    bounds = ExactJsonField(null=True)  # for a rehearsal, its limits on `steps` and `tokens`
    depth = models.PositiveSmallIntegerField(default=0)

    status = models.CharField(max_length=10, choices=Status.choices, default=Status.IDLE)
    last_seq = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(default=clock.now)
    steps = models.PositiveIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=8, null=True)
    taken_over_by = LabelField(default="")
    held_for = LabelField(default="")
    history_from = models.PositiveIntegerField(default=1)
    # The `seq` of the customer's newest message, and of the event at which the agent last read.
    last_message = models.PositiveIntegerField(default=0, db_default=0)
    read_through = models.PositiveIntegerField(default=0, db_default=0)
    checkpoint = ExactJsonField(null=True)  # the state up to some event; safe to discard
    is_indexed = models.BooleanField(default=False, db_default=False)  # `sessions.search` sets it

    due_at = models.DateTimeField(null=True)  # set while there is work for a runner
    # A person has decided one of its requests since it last rested, so it gets a slot first.
    is_decided = models.BooleanField(default=False, db_default=False)
    lease_until = models.DateTimeField(null=True)
    fence = models.BigIntegerField(default=0)
    lease_recoveries = models.PositiveSmallIntegerField(default=0)  # in a row, with no progress

    objects = SessionQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(
                fields=["due_at"], name="session_due", condition=models.Q(due_at__isnull=False)
            ),
            models.Index(fields=["-created_at", "-id"], name="session_newest"),
            models.Index(fields=["status", "-created_at"], name="session_by_status"),
            models.Index(fields=["customer_id"], name="session_by_customer"),
            models.Index(
                fields=["root_id"],
                name="session_by_root",
                condition=models.Q(root_id__isnull=False),
            ),
            models.Index(
                fields=["-created_at"],
                name="session_to_index",
                condition=models.Q(is_indexed=False),
            ),
            models.Index(
                fields=["-created_at", "-id"],
                name="session_on_hold",
                condition=~models.Q(held_for=""),
            ),
            models.Index(
                fields=["-created_at", "-id"],
                name="session_with_a_person",
                condition=~models.Q(taken_over_by=""),
            ),
        )

    @property
    def customer(self) -> Customer | None:
        if not self.customer_id:
            return None
        return Customer(self.customer_id, self.customer_name, self.customer_url)

    @property
    def owning_agent(self) -> str:
        """Return the agent whose work this is. For a sub-agent or its fork, that is the root's."""
        return self.root_agent or self.agent

    def is_visible_to(self, person: Person) -> bool:
        return person.visibility.includes(self.owning_agent, self.started_by_id)

    def inherited_columns(self) -> dict[str, Any]:
        """Return the columns that a fork or a sub-agent inherits."""
        names = ("customer_id", "customer_name", "customer_url", "metadata", "started_by_id")
        return {name: getattr(self, name) for name in names} | {"root_agent": self.owning_agent}

    def context(self, call_id: str = "") -> Context:
        """Return a `Context` for user code that cannot pause: checks, instructions and toolsets."""
        metadata = deepcopy(self.metadata)  # a copy, since rules read the original
        return Context(
            session_id=str(self.id),
            customer=self.customer,
            metadata=metadata,
            call_id=call_id,
            load_messages=partial(messages.load, self),
        )


def title_from(message: str) -> str:
    line = " ".join(storable(message[:1000]).split())
    return line if len(line) <= _TITLE_CHARS else f"{line[: _TITLE_CHARS - 1].rstrip()}…"


class EventRow(models.Model):
    """One stored event. Only `sessions.log.append` writes these rows."""

    pk = models.CompositePrimaryKey("session_id", "seq")
    session = models.ForeignKey(Session, models.CASCADE, related_name="events", db_index=False)
    at = models.DateTimeField()
    seq = models.PositiveIntegerField()
    version = models.PositiveSmallIntegerField()
    type = models.CharField(max_length=40)
    data = PackedJsonField()

    class Meta:
        db_table = "agent_sessions_event"

    @property
    def event(self) -> events.Event:
        """Return the typed event, upgraded to the current version. Read no row any other way."""
        return events.Event(self.seq, self.at, events.parse(self.type, self.version, self.data))


class CallRecord(models.Model):
    """A tool call that changes something. `sessions.calls` writes it, and the log stays the truth.

    Calls that ran under release 0.1.0 have no row. Secret arguments are not masked here.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    session = models.ForeignKey(Session, models.CASCADE, related_name="calls", db_index=False)
    call_id = models.CharField(max_length=40)
    created_at = models.DateTimeField(default=clock.now)
    agent = LabelField()
    customer_id = LabelField(default="")
    tool = LabelField()
    effect = models.CharField(max_length=10)
    summary = LabelField(default="")
    args = ExactJsonField(default=dict)
    secret = ExactJsonField(default=list)
    facts = WrittenJsonField(default=dict)
    rule = LabelField(default="")  # the rule that decided it, with nobody asked
    interrupt_id = models.UUIDField(null=True)  # the request in which people approved it
    started_at = models.DateTimeField(null=True)
    started_seq = models.PositiveIntegerField(null=True)
    outcome = models.CharField(max_length=10, default="")  # an `Outcome`, or "unknown"

    # An outside call that a rule settled at once. The API shows it as a closed request.
    is_verdict = models.BooleanField(default=False)
    denial = LabelField(default="")  # the reason, if the rule denied it
    schema = ExactJsonField(default=dict)
    locked = ExactJsonField(default=list)
    modifiable = models.BooleanField(default=True)
    search_text = LabelField(default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["session", "call_id"], name="call_id"),)
        indexes = (
            models.Index(
                fields=["-created_at", "-id"],
                name="call_verdicts",
                condition=models.Q(is_verdict=True),
            ),
        )


class StoredFile(models.Model):
    """An attachment, a piece of evidence or a large result, kept apart from the log."""

    class Purpose(models.TextChoices):
        ATTACHMENT = "attachment"
        EVIDENCE = "evidence"
        RESULT = "result"
        VALUE = "value"  # only for user code, since it may hold secrets

    session = models.ForeignKey(Session, models.CASCADE, related_name="files", db_index=False)
    key = models.CharField(max_length=32)
    purpose = models.CharField(max_length=10, choices=Purpose.choices)
    name = LabelField()
    media_type = LabelField()
    content = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["session", "key"], name="file_key"),)


class SessionIndex(models.Model):
    """A session's row in the search index. Only `sessions.search.indexing` writes it."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="search_index")
    through = models.PositiveIntegerField()  # the `seq` of the last event that it covers
    secret_count = models.PositiveIntegerField(default=0)  # how many values were masked
    tokens = TokensField()


class SearchLineQuerySet(models.QuerySet["SearchLine"]):
    def in_the_log(self) -> "SearchLineQuerySet":
        return self.exclude(kind=SearchLine.Kind.METADATA)

    def containing(self, word: str) -> "SearchLineQuerySet":
        return self.filter(folded__contains=fold(word))


class SearchLine(models.Model):
    """A piece of a session that a search can match and show, with secrets masked."""

    class Kind(models.TextChoices):
        SAID = "said"
        CALL = "call"
        METADATA = "metadata"  # `key=value`

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    seq = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=10, choices=Kind.choices)
    interrupt_id = models.UUIDField(null=True)  # the request that it is about
    by = LabelField(default="")
    text = LabelField()
    folded = LabelField()

    objects = SearchLineQuerySet.as_manager()
