"""Finds teams, and the people who work with someone."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Membership, Person, Team, TeamAgent
from agentconsole.accounts.roles import DECIDING_ROLES, Permission, Role
from agentconsole.accounts.teams.names import team_key
from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import Invalid, NotFound


def list_teams(*, by: Person | None) -> QuerySet[Team]:
    if by:
        require(by, Permission.READ_SETTINGS)
    return Team.objects.prefetch_related("agents", "members")


def get_team(team_id: int, *, by: Person) -> Team:
    team = list_teams(by=by).filter(pk=team_id).first()
    if team is None:
        raise NotFound(f"There is no team {team_id}. It may have been removed.")
    return team


def find_team(name: str, *, by: Person | None = None) -> Team:
    """Find a team by its name, in any case. One that `by` may not see is not found."""
    teams = Team.objects.visible_to(by) if by else Team.objects.all()
    team = teams.filter(key=team_key(name)).first()
    if team is None:
        hint = nearest(name, teams.values_list("name", flat=True), "teams")
        raise NotFound(f"There is no team “{name.strip()[:100]}”. {hint}")
    return team


def find_teams(names: Iterable[str], field: str, *, by: Person | None = None) -> set[Team]:
    """Find the teams that a field of a form or a body names."""
    try:
        return {find_team(name, by=by) for name in names}
    except NotFound as missing:
        raise Invalid.field(field, missing.detail) from None


def colleagues(person: Person) -> QuerySet[Person]:
    """Return the people who share a team with this person, and those who are on no team."""
    if person.sees_every_team:
        return Person.objects.all()
    members = Membership.objects.values("person")
    return Person.objects.filter(
        Q(pk__in=members.filter(team__in=person.team_access.team_ids)) | ~Q(pk__in=members)
    )


def deciding_colleagues(person: Person) -> QuerySet[Person]:
    """Return the colleagues who may decide requests, by name."""
    active = colleagues(person).filter(user__is_active=True, role__in=DECIDING_ROLES)
    return active.order_by("user__username")


def who_see(agent: str, among: QuerySet[Person]) -> QuerySet[Person]:
    """Keep the staff who may see this agent's work, as `Person.visibility` would."""
    if not TeamAgent.objects.filter(name=agent).exists():
        return among
    members = Membership.objects.filter(team__agents__name=agent).values("person")
    return among.filter(Q(pk__in=members) | Q(role__in=(Role.ADMIN, Role.AUDITOR)))


def possible_members() -> QuerySet[Person]:
    staff = Person.objects.exclude(role=Role.SERVICE).filter(user__is_active=True)
    return staff.order_by("user__username")
