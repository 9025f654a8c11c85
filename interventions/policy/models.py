import secrets
from decimal import Decimal

from django.db import models

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField
from sessions.models import Session


def new_stamp() -> str:
    return secrets.token_hex(8)


class PolicyVersion(models.Model):
    """One saved version of all the rules. Rows never change, and the highest number is in force."""

    number = models.PositiveIntegerField(primary_key=True)
    # The cache key of this row. The number cannot be the key, since a restored backup or a
    # rolled-back save reuses it.
    stamp = models.CharField(max_length=16, unique=True, default=new_stamp)
    rules = ExactJsonField()
    demotions = ExactJsonField(null=True)  # see `demotions.py`
    saved_at = models.DateTimeField(default=clock.now)
    saved_by = LabelField()
    note = LabelField(default="")


class Spending(models.Model):
    """The amount that one call adds to the budgets that have one `sum`.

    It outlives its session, or retention and erasure would give back money that was spent.
    """

    measure = models.CharField(max_length=24)  # a digest of the `sum`
    # SQLite adds decimals as floats, so an amount is kept as whole units and billionths.
    units = models.BigIntegerField()
    nanos = models.IntegerField()
    at = models.DateTimeField(default=clock.now)
    agent = LabelField()
    tool = LabelField()
    effect = models.CharField(max_length=10)
    customer = models.CharField(max_length=24)  # a keyed hash of the id, or empty
    root_id = models.UUIDField()  # a sub-agent shares the budgets of the session at its root
    session = models.ForeignKey(
        Session, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    call_id = models.CharField(max_length=40)
    is_final = models.BooleanField(default=False)  # an attempt may have taken effect

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["session", "call_id", "measure"], name="spending_call"),
        )
        indexes = (
            models.Index(fields=["at"], name="spending_by_time"),
            models.Index(fields=["customer", "at"], name="spending_by_customer"),
            models.Index(fields=["root_id", "at"], name="spending_by_session"),
        )

    @property
    def amount(self) -> Decimal:
        return self.units + Decimal(self.nanos).scaleb(-9)


class TwoPeople(models.Model):
    """At most one row. While it exists, a change to the policy needs two admins."""

    since = models.DateTimeField()


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def open(self) -> "ProposalQuerySet":
        return self.filter(status=Proposal.Status.OPEN)


class Proposal(models.Model):
    """A change that waits for a second admin. What it proposes never changes."""

    class Kind(models.TextChoices):
        RULES = "rules"
        REINSTATE = "reinstate"
        TURN_OFF = "turn_off"

    class Status(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    kind = models.CharField(max_length=20, choices=Kind.choices)
    based_on = models.PositiveIntegerField()  # the version that was in force
    rules = ExactJsonField(default=list)  # all the rules, or the one to reinstate
    summary = LabelField()
    note = LabelField(default="")
    author = LabelField()
    created_at = models.DateTimeField(default=clock.now)

    # The first of the two admins, and everyone who could have been acting under that name.
    signer = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    names = ExactJsonField(default=list)

    status = models.CharField(
        max_length=20, choices=Status.choices, default=Status.OPEN, db_index=True
    )
    closed_by = LabelField(default="")
    closed_at = models.DateTimeField(null=True)
    comment = LabelField(default="")
    version = models.PositiveIntegerField(null=True, unique=True)  # that accepting it made

    objects = ProposalQuerySet.as_manager()

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

    @property
    def accepted_by(self) -> str:
        if self.signer and self.signer.name != self.author:
            return f"{self.signer.name} and {self.closed_by}"
        return self.closed_by

    @property
    def outcome(self) -> str:
        if self.is_open:
            return (
                f"Proposal {self.pk} waits for {'another admin' if self.signer else 'two admins'}."
            )
        in_force = f" Version {self.version} is in force." if self.version else ""
        return f"Proposal {self.pk} was {self.status}.{in_force}"


class ReasonList(models.Model):
    """The reasons that reviewers are offered when they reject a call of this agent and tool."""

    agent = LabelField(default="")  # a name, a glob, or empty for all
    tool = LabelField(default="")
    reasons = ExactJsonField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["agent", "tool"], name="reason_list"),)

    @property
    def title(self) -> str:
        return f"Reasons for {self.tool or 'any tool'} of {self.agent or 'any agent'}"
