from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.db import models

from agentconsole.accounts.roles import PERMISSIONS, Permission, Role
from agentconsole.accounts.visibility import EVERYTHING, Visibility
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.fields import ExactJsonField, LabelField


@dataclass(frozen=True)
class TeamAccess:
    """A person's teams, and the agents that belong to all the other teams."""

    team_ids: frozenset[int]
    other_agents: frozenset[str]


class PersonManager(models.Manager["Person"]):
    def get_queryset(self) -> models.QuerySet["Person"]:
        return super().get_queryset().select_related("user")


class Person(models.Model):
    """The console's profile of a user, who may be a program."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="console_person"
    )
    role = models.CharField(max_length=20, choices=Role.choices)
    skills = ExactJsonField(default=list)
    attributes = ExactJsonField(default=dict)
    capacity = models.PositiveIntegerField(default=5)
    role_from_groups = models.BooleanField(default=False)  # single sign-on last set the role
    left_groups = models.BooleanField(default=False, db_default=False)  # at their last sign-in
    agents = ExactJsonField(null=True)  # of a service: the only ones that it may use
    login_epoch = models.PositiveIntegerField(default=0)  # raising it ends all their logins

    objects = PersonManager()

    acting_token_id: int | None = None  # not stored: the token that this request came with

    @property
    def name(self) -> str:
        return self.user.get_username()

    def may(self, permission: Permission) -> bool:
        return self.user.is_active and permission in PERMISSIONS.get(self.role, ())

    @property
    def sees_every_team(self) -> bool:
        return self.role in (Role.ADMIN, Role.AUDITOR)

    @cached_property
    def team_access(self) -> TeamAccess:
        """Before you ask this of many people, pass them to `with_team_access`."""
        return _read_team_access([self.pk])[self.pk]

    def sees_team(self, team: "Team") -> bool:
        return self.sees_every_team or team.pk in self.team_access.team_ids

    def works_on(self, agent: str) -> bool:
        """Return True if this agent's requests may be routed and escalated to this person.

        An admin sees every team, but one who has joined some teams is called only to their work.
        """
        if self.sees_every_team and not self.team_access.team_ids:
            return True
        return agent not in self.team_access.other_agents

    @cached_property
    def visibility(self) -> Visibility:
        """Return whose work this person may see. Every read and push for a person passes through
        here.

        The answer is fixed for this instance, so that it can be shared. Each HTTP request loads the
        person again, and a websocket is closed when their answer changes.
        """
        if not self.may(Permission.READ):
            return Visibility(started_by=self.pk, only_agents=frozenset(self.agents or ()))
        if self.sees_every_team:
            return EVERYTHING
        return Visibility(hidden_agents=self.team_access.other_agents)


class TeamQuerySet(models.QuerySet["Team"]):
    def visible_to(self, person: Person) -> "TeamQuerySet":
        return self.all() if person.sees_every_team else self.filter(members=person)


class Team(models.Model):
    name = LabelField()
    key = LabelField(unique=True)  # the name without its case, so that no two look alike
    members = models.ManyToManyField(Person, through="Membership", related_name="teams")

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ("key",)

    @property
    def agent_names(self) -> list[str]:
        return sorted(each.name for each in self.agents.all())

    @property
    def member_names(self) -> list[str]:
        return sorted(each.name for each in self.members.all())


class TeamAgent(models.Model):
    """Says which team an agent belongs to. The agent may be defined here or run elsewhere."""

    name = LabelField(unique=True)
    team = models.ForeignKey(Team, models.CASCADE, related_name="agents")


class Membership(models.Model):
    person = models.ForeignKey(Person, models.CASCADE, related_name="memberships", db_index=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    from_groups = models.BooleanField(default=False)  # it ends when they leave the group

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "team"], name="membership"),)


def with_team_access(people: Iterable[Person]) -> list[Person]:
    """Fill in the `team_access` of all these people, with two queries at most."""
    listed = list(people)
    access = _read_team_access([each.pk for each in listed]) if listed else {}
    for person in listed:
        person.team_access = access[person.pk]
    return listed


def _read_team_access(person_ids: list[int]) -> dict[int, TeamAccess]:
    agents = sql.fetch(
        f"SELECT team.id, agent.name FROM {sql.table(Team)} team "
        f"LEFT JOIN {sql.table(TeamAgent)} agent ON agent.team_id = team.id"
    )
    joined: dict[int, set[int]] = {each: set() for each in person_ids}
    memberships = Membership.objects.filter(person__in=person_ids)
    for person_id, team_id in memberships.values_list("person", "team") if agents else ():
        joined[person_id].add(team_id)
    return {
        person_id: TeamAccess(
            frozenset(own), frozenset(name for team, name in agents if name and team not in own)
        )
        for person_id, own in joined.items()
    }


class TokenQuerySet(models.QuerySet["Token"]):
    def live(self) -> "TokenQuerySet":
        unexpired = models.Q(expires_at=None) | models.Q(expires_at__gt=clock.now())
        return self.filter(unexpired, revoked_at=None, person__user__is_active=True)


class Token(models.Model):
    """An API token. Only its hash is kept, and enough of its start to recognise it."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="tokens")
    label = LabelField(default="")
    prefix = models.CharField(max_length=12)
    hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = TokenQuerySet.as_manager()

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= clock.now() else "active"


class IssuedAccess(models.Model):
    """Someone was given a way to act as this person: a token, or else a way into the account."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")
    by = LabelField()
    at = models.DateTimeField()


class Invitation(models.Model):
    """A link, good for one use, with which a person chooses a password."""

    person = models.OneToOneField(Person, models.CASCADE, related_name="invitation")
    hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class Requirement(models.TextChoices):
    NONE = "none", "A password is enough"
    TOTP = "totp", "A password needs a code from an authenticator app"
    SSO = "sso", "Single sign-on only"


class SignInRule(models.Model):
    """At most one row: what an admin requires of every sign-in."""

    requirement = models.CharField(max_length=10, choices=Requirement.choices)

    @classmethod
    def current(cls) -> Requirement:
        row = cls.objects.first()
        return Requirement(row.requirement) if row else Requirement.NONE


class CachedValue(models.Model):
    """The table of Django's database cache, as a model so that migrating creates it."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
