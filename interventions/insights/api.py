from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.runtime.jsontext import JsonObject
from interventions.insights import cases
from interventions.insights.figures import error_rates, people, second_opinions
from interventions.insights.figures.report import Report, report
from interventions.insights.learning import suggestions, trial
from interventions.insights.prediction import likely, reservations
from interventions.insights.rehearsal import outcomes, sandboxes
from interventions.insights.scope import Scope
from interventions.models import Action, Interrupt
from interventions.policy.api import Draft, Number
from interventions.policy.changes import Saved
from interventions.policy.proposals import effects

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
def get_insights(request: ApiRequest, scope: Query[Scope]) -> Report:
    return report(scope, by=request.auth)


@router.get("insights/cases", response=Page[CaseOut], summary="The requests behind a figure")
def list_cases(
    request: ApiRequest, selection: Query[cases.Selection], cursor: str | None = None
) -> Page[CaseOut]:
    rows = cases.select(selection, by=request.auth)
    return paginate(rows, cursor, _case, order=("-opened_at", "-id"))


@router.get("insights/error-rates", response=error_rates.ErrorRates, summary="By rule and by tool")
def get_error_rates(request: ApiRequest, scope: Query[Scope]) -> error_rates.ErrorRates:
    return error_rates.error_rates(scope, by=request.auth)


@router.get(
    "insights/second-opinions",
    response=Page[second_opinions.OpinionRecord],
    summary="Wrong calls caught and missed, and false alarms",
)
def list_opinion_records(
    request: ApiRequest, scope: Query[Scope]
) -> Page[second_opinions.OpinionRecord]:
    return Page(items=second_opinions.records(scope, by=request.auth), next=None)


@router.get("insights/people", response=Page[people.PersonFigures], summary="Figures by person")
def list_peoples_figures(request: ApiRequest, scope: Query[Scope]) -> Page[people.PersonFigures]:
    return Page(items=people.everyone(scope, by=request.auth), next=None)


@router.get("insights/people/{name}", response=people.PersonReport, summary="One person's figures")
def get_persons_figures(request: ApiRequest, name: str, scope: Query[Scope]) -> people.PersonReport:
    return people.report_on(name, scope, by=request.auth)


@router.post(
    "insights/adopt", response={200: Saved, 202: Saved}, summary="Adopt a suggestion's rule"
)
def adopt_suggestion(request: ApiRequest, body: AdoptionIn) -> Status[Saved]:
    saved = suggestions.adopt(body.rule, by=request.auth)
    return Status(202 if saved.proposal else 200, saved)


@router.post("insights/trial", response=trial.Trial, summary="Try a policy on history")
def try_policy(request: ApiRequest, body: Draft, scope: Query[Scope]) -> trial.Trial:
    require(request.auth, Permission.READ_INSIGHTS)
    # The answer to a misspelt name offers the agents and tools of every team.
    rules = body.read(checks_names=request.auth.visibility.is_everything)
    return trial.try_on_history(rules, scope, by=request.auth)


@router.get("policy/proposals/{number}/trial", response=trial.Trial, tags=["policy"])
def try_proposal(request: ApiRequest, number: Number, scope: Query[Scope]) -> trial.Trial:
    rules = effects.rules_to_try(number, by=request.auth)
    return trial.try_on_history(rules, scope, by=request.auth)


@router.get("predictions", response=likely.Outlook, summary="Sessions likely to need a person")
def list_predictions(request: ApiRequest) -> likely.Outlook:
    return likely.outlook(by=request.auth)


@router.post("sessions/{uuid:id}/reservation", response=ReservationOut)
def reserve_session(request: ApiRequest, id: UUID) -> ReservationOut:
    reservation = reservations.reserve(id, by=request.auth)
    return ReservationOut(session=id, by=request.auth.name, until=reservation.until)


@router.delete("sessions/{uuid:id}/reservation", response={204: None})
def release_session(request: ApiRequest, id: UUID) -> Status[None]:
    reservations.release(id, by=request.auth)
    return Status(204, None)


@router.post("interrupts/{id}/rehearsals", response={202: outcomes.Rehearsed})
def start_rehearsal(request: ApiRequest, id: str, body: RehearsalIn) -> Status[outcomes.Rehearsed]:
    rehearsal = sandboxes.rehearse(id, **dict(body), by=request.auth)
    return Status(202, outcomes.rehearsed(rehearsal))


@router.get("interrupts/{id}/rehearsals", response=Page[outcomes.Rehearsed])
def list_rehearsals(request: ApiRequest, id: str) -> Page[outcomes.Rehearsed]:
    return Page(items=outcomes.side_by_side(id, by=request.auth), next=None)


def _case(row: Interrupt) -> CaseOut:
    return CaseOut(
        id=row.id,
        session=row.session_id,
        opened_at=row.opened_at,
        agent=row.agent,
        summary=row.summary,
        status=row.status,
    )
