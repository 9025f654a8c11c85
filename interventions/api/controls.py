"""Pauses, breakers and session grants."""

from datetime import datetime
from typing import Self
from uuid import UUID

from ninja import Status
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page
from interventions.api.base import router
from interventions.controls import breakers, grants, pause_names, pauses
from interventions.models import Breaker, Pause
from sessions.actions import get_session


class SwitchIn(Input):
    scope: Pause.Scope
    name: str = ""


class PauseIn(SwitchIn):
    note: str = ""
    team: str = Field("", description="Only this team. By default, all that you see.")


class ResumeIn(SwitchIn):
    id: int | None = Field(None, description="Only this pause, where teams have several.")


class PauseOut(BaseModel):
    id: int
    scope: str
    name: str
    by: str
    at: datetime
    note: str
    everywhere: bool = Field(description="If false, it holds `teams` and the agents with no team.")
    teams: list[str]
    warning: str | None = Field(description="Set if the name matches no known agent or tool.")

    @classmethod
    def of(cls, pause: Pause, viewer: Person) -> Self:
        return cls(
            id=pause.pk,
            scope=pause.scope,
            name=pause.name,
            by=pause.by.name,
            at=pause.at,
            note=pause.note,
            everywhere=pause.everywhere,
            teams=pauses.team_names(pause, viewer),
            warning=pause_names.mismatch(pause.scope, pause.name, by=viewer) or None,
        )


class BreakerOut(BaseModel):
    scope: str
    name: str
    opened_at: datetime | None
    retry_at: datetime | None

    @classmethod
    def of(cls, breaker: Breaker) -> Self:
        return cls.model_validate(breaker, from_attributes=True)


class GrantOut(BaseModel):
    id: int
    tool: str
    bounds: dict[str, float]
    limits: dict[str, str]
    by: str
    ends_at: datetime


@router.get("pauses", response=Page[PauseOut], tags=["team"])
def list_pauses(request: ApiRequest) -> Page[PauseOut]:
    in_force = pauses.in_force(by=request.auth)
    return Page(items=[PauseOut.of(each, request.auth) for each in in_force], next=None)


@router.post("pauses", response=PauseOut, tags=["team"])
def pause(request: ApiRequest, body: PauseIn) -> PauseOut:
    """Pause an agent or a tool by its name, or suspend all allow rules."""
    return PauseOut.of(pauses.pause(**dict(body), by=request.auth), request.auth)


@router.post("pauses/resume", response=Page[PauseOut], tags=["team"])
def resume(request: ApiRequest, body: ResumeIn) -> Page[PauseOut]:
    """Undo a pause. The answer lists those that remain."""
    pauses.resume(body.scope, body.name, by=request.auth, pause_id=body.id)
    return list_pauses(request)


@router.get("breakers", response=Page[BreakerOut], tags=["team"])
def list_open_breakers(request: ApiRequest) -> Page[BreakerOut]:
    return Page(
        items=[BreakerOut.of(each) for each in breakers.open_now(by=request.auth)], next=None
    )


@router.get("sessions/{id}/grants", response=Page[GrantOut])
def list_grants(request: ApiRequest, id: UUID) -> Page[GrantOut]:
    """List the tools that someone has allowed for the rest of this session."""
    require(request.auth, Permission.READ)
    active = grants.active(get_session(id, request.auth).id)
    items = [
        GrantOut(
            id=each.id,
            tool=each.tool,
            bounds=each.bounds,
            limits=grants.limits(each.interrupt),
            by=each.by.name,
            ends_at=each.ends_at,
        )
        for each in reversed(active)
    ]
    return Page(items=items, next=None)


@router.post("grants/{id}/revoke", response={204: None})
def revoke_grant(request: ApiRequest, id: int) -> Status[None]:
    grants.revoke(id, by=request.auth)
    return Status(204, None)
