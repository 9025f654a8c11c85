"""What the gate consults beside the policy."""

from django.db import models

from agentconsole.accounts.models import Person, Team
from agentconsole.core import clock
from agentconsole.core.fields import ExactJsonField, LabelField
from interventions.models.interrupts import Interrupt
from sessions.models import Session


class ControlStamp(models.Model):
    """One row, which gets a new value whenever the policy, a pause or a breaker changes."""

    value = models.CharField(max_length=32)


class Pause(models.Model):
    class Scope(models.TextChoices):
        AGENT = "agent"
        TOOL = "tool"
        ALLOW_RULES = "allow_rules"

    scope = models.CharField(max_length=12, choices=Scope.choices)
    name = LabelField(default="")
    by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=clock.now)
    note = LabelField(default="")
    # Unless it applies everywhere, it holds the work of these teams and of agents with no team.
    everywhere = models.BooleanField(default=True, db_default=True)
    teams = models.ManyToManyField(Team, related_name="+")

    @property
    def team_ids(self) -> set[int]:
        return {team.pk for team in self.teams.all()}

    def applies_to(self, owning_agent: str, team_id: int | None) -> bool:
        """Return True if it covers this agent's work. A paused agent stays so in a new team."""
        if self.everywhere or (self.scope, self.name) == (Pause.Scope.AGENT, owning_agent):
            return True
        return team_id is None or team_id in self.team_ids

    @property
    def sentence(self) -> str:
        if self.scope == Pause.Scope.ALLOW_RULES:
            return f"{self.by.name} suspended all allow rules."
        return f"{self.by.name} paused the {self.scope} {self.name}."


class Breaker(models.Model):
    """The circuit breaker of a model or a tool.

    The row exists from the first failure until the next success.
    """

    class Scope(models.TextChoices):
        MODEL = "model"
        TOOL = "tool"

    scope = models.CharField(max_length=5, choices=Scope.choices)
    name = LabelField()
    failures = ExactJsonField(default=list)  # timestamps of the latest failures
    opened_at = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)
    failed_trials = models.PositiveIntegerField(default=0)
    trial_session_id = models.UUIDField(null=True)
    agents = ExactJsonField(null=True)  # those in whose work it failed

    class Meta:
        constraints = (models.UniqueConstraint(fields=["scope", "name"], name="breaker"),)

    @property
    def sentence(self) -> str:
        return f"The {self.scope} {self.name} keeps failing, so its calls wait until it recovers."


class Grant(models.Model):
    """A person's permission for a tool to run unasked for the rest of a session.

    It applies only within the bounds that they saw.
    """

    session = models.ForeignKey(Session, models.CASCADE, related_name="grants")
    interrupt = models.ForeignKey(Interrupt, models.CASCADE, related_name="+")
    tool = LabelField()
    bounds = ExactJsonField(default=dict)  # the greatest size of each number, by its path
    by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=clock.now)
    ends_at = models.DateTimeField()


class RuleUse(models.Model):
    """A call that counts towards an allow rule's `limit`."""

    rule = LabelField()
    # a digest of the customer's id, or the session's id
    counted_for = models.CharField(max_length=40)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    call_id = models.CharField(max_length=200)
    at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = (models.Index(fields=["counted_for", "at"], name="rule_use"),)
