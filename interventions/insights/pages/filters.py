"""Reads the period and the agent that an Insights page is about."""

from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

from django.http import HttpRequest
from pydantic import ValidationError

from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.display.times import viewer_zone
from agentconsole.core.problems import Invalid
from agentconsole.sdk.arguments import field_errors
from interventions.insights.scope import PERIODS, Period, Scope
from sessions import registry
from sessions.models import Session

_PERIOD_NAMES = ("Hour", "24 hours", "7 days", "30 days", "90 days")

Chosen = TypeVar("Chosen", bound=Scope)


def read_scope(request: HttpRequest, person: Person) -> tuple[Scope, dict[str, Any]]:
    """Return the chosen scope, and the context for `insights/filters.html`."""
    days = _days(request)
    period = request.GET.get("period") or _fitting_period(person)
    scope = read(Scope, {"period": period, "agent": request.GET.get("agent", "")} | days)
    return scope, {
        "scope": scope,
        "period": None if days else period,
        "periods": zip(PERIODS, _PERIOD_NAMES, strict=True),
        "agents": sorted(filter(None, {*registry.agents_visible_to(person), scope.agent})),
    }


def read(kind: type[Chosen], given: dict[str, Any]) -> Chosen:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise Invalid(field_errors(error)) from None


def _days(request: HttpRequest) -> dict[str, datetime]:
    """Read `from` and `to` as whole days in the viewer's time zone, with the last day included."""
    found = {}
    for name, key, days_later in (("from", "since", 0), ("to", "until", 1)):
        if typed := request.GET.get(name):
            try:
                day = date.fromisoformat(typed) + timedelta(days=days_later)
            except (ValueError, OverflowError):
                raise Invalid.field(name, "Write a date like 2030-01-31.") from None
            found[key] = datetime.combine(day, time(), viewer_zone(request))
    return found


def _fitting_period(person: Person) -> Period:
    """Choose a default period that suits the age of the oldest session.

    A new installation's history would be a single bar in a month's chart.
    """
    oldest_first = Session.objects.visible_to(person).order_by("created_at")
    first = oldest_first.values_list("created_at", flat=True).first()
    age = clock.now() - (first or clock.now())
    return next((name for name, length in PERIODS.items() if age < length < PERIODS["30d"]), "30d")
