"""The team board's "Likely next", and the sessions behind its score."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from interventions.insights.prediction import forecast, likely, reservations
from interventions.insights.prediction.trails import HORIZON


@page(Permission.READ)
def likely_next(request: HttpRequest, person: Person) -> HttpResponse:
    return _render(request, person, "insights/likely_next.html")


@page(Permission.READ)
def with_score(request: HttpRequest, person: Person) -> HttpResponse:
    return _render(request, person, "insights/likely.html")


@require_POST
@page(Permission.DECIDE)
def reserve(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    act = reservations.release if "release" in request.GET else reservations.reserve
    act(session_id, by=person)
    return _render(request, person, "insights/likely_next.html")


def _render(request: HttpRequest, person: Person, template: str) -> HttpResponse:
    context = {
        "outlook": likely.outlook(by=person),
        "horizon": HORIZON,
        "fewest": forecast.FEWEST_SESSIONS,
    }
    return render(request, template, context)
