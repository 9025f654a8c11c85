"""Adds, changes and removes teams. No `by` means the command line.

Teams, their agents and their members change only under the audit chain's lock.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import ProtectedError

from agentconsole.accounts import credentials, people
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Team, TeamAgent
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.signals import teams_changed
from agentconsole.accounts.teams import membership
from agentconsole.accounts.teams.names import clean_agent_names, clean_team_name, team_key
from agentconsole.audit import chain
from agentconsole.core.problems import Conflict, Invalid, NotFound
from agentconsole.runtime.jsontext import JsonObject


def add_team(
    name: str,
    agents: Iterable[str] = (),
    members: Iterable[str] = (),
    *,
    by: Person | None,
    move: bool = False,
) -> Team:
    """Add a team. Another team's agent is refused, unless `move` is set."""
    with _changing(by):
        team = Team()
        _rename(team, name)
        _add_agents(team, clean_agent_names(agents), by, move=move)
        _set_members(team, members)
        summary = f"With {', '.join(team.agent_names) or 'no agents'}"
        _record("team.added", team, by, summary, team=_state(team))
    return team


def update_team(
    team_id: int,
    *,
    by: Person | None,
    name: str | None = None,
    agents: Iterable[str] | None = None,
    members: Iterable[str] | None = None,
    move: bool = False,
) -> Team:
    """Change what is given. A list replaces the team's own."""
    with _editing(team_id, by) as team:
        if name is not None:
            _rename(team, name)
        if agents is not None:
            agents = clean_agent_names(agents)
            team.agents.exclude(name__in=agents).delete()
            _add_agents(team, agents, by, move=move)
        if members is not None:
            _set_members(team, members)
    return team


def add_agent(team_id: int, agent: str, *, by: Person | None, move: bool = False) -> Team:
    """Give the team an agent, and with it all of that agent's past work."""
    with _editing(team_id, by) as team:
        _add_agents(team, clean_agent_names([agent]), by, move=move)
    return team


def remove_agent(team_id: int, agent: str, *, by: Person | None) -> Team:
    """Leave the agent with no team, so that all staff see its work."""
    with _editing(team_id, by) as team:
        if not team.agents.filter(name=agent.strip()).delete()[0]:
            raise Conflict(f"{agent[:128]!r} is not an agent of the team {team.name}.")
    return team


def add_member(team_id: int, name: str, *, by: Person | None) -> Team:
    with _editing(team_id, by) as team:
        team.members.add(_find_member(name))
    return team


def remove_member(team_id: int, name: str, *, by: Person | None) -> Team:
    with _editing(team_id, by) as team:
        team.members.remove(_find_member(name))
    return team


def remove_team(team_id: int, *, by: Person | None) -> None:
    """Remove a team that has no agents and no webhooks, so that doing so shows nobody anything."""
    with _changing(by):
        team = _get(team_id)
        if agents := team.agent_names:
            raise Conflict(
                f"The team {team.name} still has {', '.join(agents)}. Move its agents to another "
                "team first, or take them out, which shows their work to all staff."
            )
        state = _state(team)
        try:
            team.delete()
        except ProtectedError:
            raise Conflict(
                f"A webhook is bound to the team {team.name}. Change or remove it first."
            ) from None
        _record("team.removed", team, by, "", team=state)


@contextmanager
def _changing(by: Person | None) -> Iterator[None]:
    if by:
        require(by, Permission.ADMINISTER)
    with transaction.atomic():
        chain.lock()
        yield
        teams_changed.send(Team)
        credentials.announce_change()


@contextmanager
def _editing(team_id: int, by: Person | None) -> Iterator[Team]:
    with _changing(by):
        team = _get(team_id)
        with _audited(team, by):
            yield team


@contextmanager
def _audited(team: Team, by: Person | None) -> Iterator[None]:
    before = _state(team)
    yield
    after = _state(team)
    if changed := [key for key in after if after[key] != before[key]]:
        summary = f"Changed {', '.join(changed)}"
        _record("team.changed", team, by, summary, before=before, after=after)


def _get(team_id: int) -> Team:
    team = Team.objects.filter(pk=team_id).first()
    if team is None:
        raise NotFound(f"There is no team {team_id}. It may have been removed.")
    return team


def _rename(team: Team, name: str) -> None:
    team.name = clean_team_name(name)
    team.key = team_key(team.name)
    if namesake := Team.objects.filter(key=team.key).exclude(pk=team.pk).first():
        raise Invalid.field("name", f"There is already a team “{namesake.name}”.")
    team.save()


def _add_agents(team: Team, names: list[str], by: Person | None, *, move: bool) -> None:
    for taken in TeamAgent.objects.filter(name__in=names).exclude(team=team):
        if not move:
            raise Invalid.field(
                "agents",
                f"{taken.name!r} belongs to the team {taken.team.name}, and an agent has only one "
                "team. Ask to move it, which moves its past work too.",
            )
        with _audited(taken.team, by):
            taken.delete()
    TeamAgent.objects.bulk_create(
        [TeamAgent(name=name, team=team) for name in names], ignore_conflicts=True
    )


def _set_members(team: Team, names: Iterable[str]) -> None:
    team.members.set({_find_member(name) for name in names})


def _find_member(name: str) -> Person:
    try:
        person = people.find_person(name)
    except NotFound as missing:
        raise Invalid.field("members", f"{missing.detail} {people.nearest_name(name)}") from None
    membership.require_staff(person, "members")
    return person


def _state(team: Team) -> JsonObject:
    return {"name": team.name, "agents": team.agent_names, "members": team.member_names}


def _record(action: str, subject: Team, by: Person | None, summary: str, **more: object) -> None:
    chain.record(
        action,
        by=by or chain.COMMAND_LINE,
        subject=f"Team {subject.name}",
        details={"summary": summary, **more},
    )
