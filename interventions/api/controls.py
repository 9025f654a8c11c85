"""Pauses, breakers and session grants."""

from datetime import datetime
from typing import Self
from uuid import UUID

from ninja import Status
from pydantic import BaseModel

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page
from interventions.api.base import router
from interventions.controls import breakers, grants, pauses
from interventions.models import Breaker, Pause
from sessions.models import Session


class SwitchIn(Input):
    scope: Pause.Scope
    name: str = ""


class PauseIn(SwitchIn):
    note: str = ""


class PauseOut(BaseModel):
    scope: str
    name: str
    by: str
    at: datetime
    note: str

    @classmethod
    def of(cls, pause: Pause) -> Self:
        return cls(
            scope=pause.scope, name=pause.name, by=pause.by.name, at=pause.at, note=pause.note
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
    return Page(items=[PauseOut.of(each) for each in pauses.in_force(by=request.auth)], next=None)


@router.post("pauses", response=PauseOut, tags=["team"])
def pause(request: ApiRequest, body: PauseIn) -> PauseOut:
    """Pause an agent or a tool by its name, or suspend all allow rules."""
    return PauseOut.of(pauses.pause(body.scope, body.name, by=request.auth, note=body.note))


@router.post("pauses/resume", response=Page[PauseOut], tags=["team"])
def resume(request: ApiRequest, body: SwitchIn) -> Page[PauseOut]:
    """Undo a pause. The answer lists those that remain."""
    pauses.resume(body.scope, body.name, by=request.auth)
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
    is_visible = Session.objects.visible_to(request.auth).filter(id=id).exists()
    active = grants.active(id) if is_visible else []  # the same as for an unknown session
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
