from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router, Status
from pydantic import BaseModel

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.api.bodies import Input
from agentconsole.core.api.pagination import Page, paginate
from agentconsole.sdk.jsontext import JsonObject
from interventions.insights import cases
from interventions.insights.figures.report import Report, report
from interventions.insights.learning import suggestions, trial
from interventions.insights.prediction import likely, reservations
from interventions.insights.rehearsal import outcomes, sandboxes
from interventions.insights.scope import Scope
from interventions.models import Action, Interrupt
from interventions.policy.api import Draft
from interventions.policy.changes import Saved

router = Router(tags=["insights"])


class CaseOut(BaseModel):
    id: UUID
    session: UUID
    opened_at: datetime
    agent: str
    summary: str
    status: str


class AdoptionIn(Input):
    rule: JsonObject


class RehearsalIn(Input):
    action: Action
    comment: str = ""
    args: JsonObject | None = None
    value: Any = None


class ReservationOut(BaseModel):
    session: UUID
    by: str
    until: datetime


@router.get("insights", response=Report, summary="Figures, root causes and suggested rules")
def get_insights(request: HttpRequest, scope: Query[Scope]) -> Report:
    return report(scope, by=_person(request))


@router.get("insights/cases", response=Page[CaseOut], summary="The requests behind a figure")
def list_cases(
    request: HttpRequest, selection: Query[cases.Selection], cursor: str | None = None
) -> Page[CaseOut]:
    rows = cases.select(selection, by=_person(request))
    return paginate(rows, cursor, _case, order=("-opened_at", "-id"))


@router.post("insights/adopt", response=Saved, summary="Adopt a suggestion's rule")
def adopt_suggestion(request: HttpRequest, body: AdoptionIn) -> Saved:
    return suggestions.adopt(body.rule, by=_person(request))


@router.post("insights/trial", response=trial.Trial, summary="Try a policy on history")
def try_policy(request: HttpRequest, body: Draft, scope: Query[Scope]) -> trial.Trial:
    require(person := _person(request), Permission.READ_INSIGHTS)
    return trial.try_on_history(body.read(), scope, by=person)


@router.get("predictions", response=likely.Outlook, summary="Sessions likely to need a person")
def list_predictions(request: HttpRequest) -> likely.Outlook:
    return likely.outlook(by=_person(request))


@router.post("sessions/{uuid:id}/reservation", response=ReservationOut)
def reserve_session(request: HttpRequest, id: UUID) -> ReservationOut:
    reservation = reservations.reserve(id, by=(person := _person(request)))
    return ReservationOut(session=id, by=person.name, until=reservation.until)


@router.delete("sessions/{uuid:id}/reservation", response={204: None})
def release_session(request: HttpRequest, id: UUID) -> Status[None]:
    reservations.release(id, by=_person(request))
    return Status(204, None)


@router.post("interrupts/{id}/rehearsals", response={202: outcomes.Rehearsed})
def start_rehearsal(request: HttpRequest, id: str, body: RehearsalIn) -> Status[outcomes.Rehearsed]:
    rehearsal = sandboxes.rehearse(id, **dict(body), by=_person(request))
    return Status(202, outcomes.rehearsed(rehearsal))


@router.get("interrupts/{id}/rehearsals", response=Page[outcomes.Rehearsed])
def list_rehearsals(request: HttpRequest, id: str) -> Page[outcomes.Rehearsed]:
    return Page(items=outcomes.side_by_side(id, by=_person(request)), next=None)


def _person(request: HttpRequest) -> Person:
    person: Person = request.auth  # type: ignore[attr-defined]
    return person


def _case(row: Interrupt) -> CaseOut:
    return CaseOut(
        id=row.id,
        session=row.session_id,
        opened_at=row.opened_at,
        agent=row.agent,
        summary=row.summary,
        status=row.status,
    )
