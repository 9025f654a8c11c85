from typing import Self

from ninja import Router, Status
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Team
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams import changes, lookup, names
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate

router = Router(tags=["accounts"])

_MOVE = Field(False, description="Take agents from their present teams, instead of refusing them.")


class NewTeam(Input):
    name: str
    agents: list[str] = Field([], max_length=500)
    members: list[str] = Field([], max_length=5000)
    move: bool = _MOVE


class TeamChange(Input):
    name: str | None = None
    agents: list[str] | None = Field(None, max_length=500)
    members: list[str] | None = Field(None, max_length=5000)
    move: bool = _MOVE


class TeamOut(BaseModel):
    id: int
    name: str
    agents: list[str]
    members: list[str]
    warnings: list[str] = Field(description="One for each name that matches no agent.")

    @classmethod
    def of(cls, team: Team) -> Self:
        agents = team.agent_names
        return cls(
            id=team.pk,
            name=team.name,
            agents=agents,
            members=team.member_names,
            warnings=list(names.unknown_agents(agents).values()),
        )


@router.get("teams", response=Page[TeamOut])
def list_teams(request: ApiRequest, cursor: str | None = None) -> Page[TeamOut]:
    return paginate(lookup.list_teams(by=request.auth), cursor, TeamOut.of, order=("-id",))


@router.post("teams", response={201: TeamOut})
def add_team(request: ApiRequest, body: NewTeam) -> Status[TeamOut]:
    """From now on, only the team's members, admins and auditors see these agents' work."""
    return Status(201, TeamOut.of(changes.add_team(**dict(body), by=request.auth)))


@router.get("teams/{path:name}", response=TeamOut)
def get_team(request: ApiRequest, name: str) -> TeamOut:
    require(request.auth, Permission.READ_SETTINGS)
    return TeamOut.of(lookup.find_team(name))


@router.patch("teams/{path:name}", response=TeamOut)
def update_team(request: ApiRequest, name: str, body: TeamChange) -> TeamOut:
    """Change the fields that are given. All staff see the work of an agent that is left out."""
    require(request.auth, Permission.ADMINISTER)  # before a 404 can tell which teams exist
    team = lookup.find_team(name)
    return TeamOut.of(changes.update_team(team.pk, **dict(body), by=request.auth))


@router.delete("teams/{path:name}", response={204: None})
def remove_team(request: ApiRequest, name: str) -> Status[None]:
    """409 while the team has an agent or a webhook."""
    require(request.auth, Permission.ADMINISTER)
    changes.remove_team(lookup.find_team(name).pk, by=request.auth)
    return Status(204, None)
