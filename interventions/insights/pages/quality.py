"""The Insights pages about quality: error rates, second opinions and each person's figures."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from interventions.insights.figures import error_rates, people, second_opinions
from interventions.insights.pages import filters
from interventions.insights.scope import Label, Scope
from interventions.policy import store
from interventions.quality.models import Basis, Shares
from interventions.quality.second_opinion.models import Opinion
from interventions.quality.spot_checks import shares

_ROWS_A_PAGE = 50


class Draws(Scope):
    """Selects the draws behind one error rate."""

    tool: Label | None = None
    basis: Basis | None = None
    rule: Label | None = None
    rule_scope: Label | None = None


class Opinions(Scope):
    """Selects the second opinions behind one count."""

    against: second_opinions.Against = "decisions"
    result: second_opinions.Result | None = None


@require_safe
@page(Permission.READ_INSIGHTS)
def quality(request: HttpRequest, person: Person) -> HttpResponse:
    scope, controls = filters.read_scope(request, person)
    context: dict[str, Any] = {
        "rates": error_rates.error_rates(scope, by=person),
        "opinions": second_opinions.records(scope, by=person),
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
@page(Permission.READ_INSIGHTS)
def list_opinions(request: HttpRequest, person: Person) -> HttpResponse:
    chosen = filters.read(Opinions, request.GET.dict())
    compared = second_opinions.comparisons(chosen, chosen.against, by=person)
    fitting = [each for each in compared if chosen.result in (None, each.result)]
    shown = Paginator(fitting, _ROWS_A_PAGE).get_page(request.GET.get("page"))
    opinions = Opinion.objects.visible_to(person).in_bulk([each.opinion for each in shown])
    narrowed = {"against": chosen.against, "result": chosen.result}
    context = {
        "scope": chosen,
        "narrowed": {key: value.replace("_", " ") for key, value in narrowed.items() if value},
        "page": shown,
        "rows": [(each, opinions[each.opinion]) for each in shown if each.opinion in opinions],
    }
    return render(request, "insights/opinions.html", context)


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
