"""The Insights pages about spot checks: the error rates, and each person's figures."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from interventions.insights.figures import error_rates, people
from interventions.insights.pages import filters
from interventions.insights.scope import Label, Scope
from interventions.policy import store
from interventions.quality.models import Basis, Shares
from interventions.quality.spot_checks import shares

_ROWS_A_PAGE = 50


class Draws(Scope):
    """Selects the draws behind one error rate."""

    tool: Label | None = None
    basis: Basis | None = None
    rule: Label | None = None
    rule_scope: Label | None = None


@require_safe
@page(Permission.READ_INSIGHTS)
def quality(request: HttpRequest, person: Person) -> HttpResponse:
    scope, controls = filters.read_scope(request, person)
    context: dict[str, Any] = {
        "rates": error_rates.error_rates(scope, by=person),
        "people": people.everyone(scope, by=person),
        "shares": shares.get_shares(by=person),
        "link": scope.link(),
    }
    if person.may(Permission.READ_SETTINGS):
        context |= {"demotions": store.current().demoted.items(), "never_checked": _never_checked()}
    return render(request, "insights/quality.html", context | controls)


@require_safe
@page(Permission.READ_INSIGHTS)
def list_draws(request: HttpRequest, person: Person) -> HttpResponse:
    chosen = filters.read(Draws, request.GET.dict())
    narrowed = chosen.model_dump(
        mode="json", include={"tool", "basis", "rule", "rule_scope"}, exclude_none=True
    )
    columns = {"call__tool" if key == "tool" else key: value for key, value in narrowed.items()}
    rows = error_rates.checks_in(chosen, person).drawn().filter(**columns)
    rows = rows.select_related("call", "checked_by__user").order_by("-verdict", "-started_at", "id")
    context = {
        "scope": chosen,
        "narrowed": {
            key: value for key, value in narrowed.items() if value and key != "rule_scope"
        },
        "page": Paginator(rows, _ROWS_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "insights/draws.html", context)


@require_safe
@page(Permission.READ)
def one_person(request: HttpRequest, person: Person) -> HttpResponse:
    """Show the figures of the person named in `?name=`, or else the viewer's own."""
    scope, controls = filters.read_scope(request, person)
    report = people.report_on(request.GET.get("name") or person.name, scope, by=person)
    context = {"report": report, "figures": report.figures, "link": scope.link()}
    return render(request, "insights/person.html", context | controls)


def _never_checked() -> list[str]:
    """Return the rules that name a `max_error`, but of whose calls none is ever drawn."""
    default = Shares.current().allowed
    return [
        rule.name
        for rule in store.current().deciding
        if rule.max_error is not None
        and not (default if rule.spot_check is None else rule.spot_check)
    ]
