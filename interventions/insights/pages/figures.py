"""The Insights page, and the lists of cases behind its figures."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.display.times import viewer_zone
from agentconsole.core.problems import Invalid
from agentconsole.runtime import jsontext
from interventions.insights import cases
from interventions.insights.figures import turns
from interventions.insights.figures.report import report
from interventions.insights.learning import suggestions, trial
from interventions.insights.pages import filters
from interventions.insights.pages.charts import Plotter
from interventions.insights.scope import Scope
from interventions.policy.editor.drafts import draft_rules, posted_rules
from interventions.policy.mistakes import BadRules
from interventions.policy.proposals import effects
from interventions.policy.rules import Rule
from sessions.models import Session

_ROWS_A_PAGE = 50
_OUTCOMES = {
    "approved": ("Approved unchanged", "ok"),
    "modified": ("Modified", "accent"),
    "rejected": ("Rejected", "danger"),
    "answered": ("Answered", "plain"),
    "expired": ("Expired", "plain"),
    "cancelled": ("Cancelled", "plain"),
    "open": ("Still open", "warn"),
}


@page(Permission.READ_INSIGHTS)
def insights(request: HttpRequest, person: Person) -> HttpResponse:
    zone = viewer_zone(request)
    scope, controls = filters.read_scope(request, person)
    figures = report(scope, by=person, zone=zone)
    plot = Plotter(figures.series, zone)
    agents = {*controls["agents"], *(cause.agent for cause in figures.causes)}
    context = controls | {
        "report": figures,
        "totals": figures.totals,
        "agents": sorted(filter(None, agents)),
        "outcomes": [(key, *_OUTCOMES[key], n) for key, n in figures.totals.outcomes.items() if n],
        "requests_chart": plot.stacked(
            ("Approved", "ok", lambda b: b.outcomes["approved"]),
            ("Modified", "accent", lambda b: b.outcomes["modified"]),
            ("Rejected", "danger", lambda b: b.outcomes["rejected"]),
            ("Open", "warn", lambda b: b.outcomes["open"]),
            (
                "Other",
                "plain",
                lambda b: b.outcomes["answered"] + b.outcomes["expired"] + b.outcomes["cancelled"],
            ),
        ),
        "turns_chart": plot.shares(("Needed nobody", "ok", lambda b: b.share_without_person)),
        "times_chart": plot.times(
            ("Median", "accent", lambda b: b.median_seconds),
            ("95th percentile", "plain", lambda b: b.p95_seconds),
        ),
        "missed_chart": plot.stacked(("Missed", "warn", lambda b: b.missed_deadlines)),
    }
    return render(request, "insights/insights.html", context)


@page(Permission.READ_INSIGHTS)
def list_cases(request: HttpRequest, person: Person) -> HttpResponse:
    selection = filters.read(cases.Selection, request.GET.dict())
    rows = cases.select(selection, by=person).select_related("decided_by__user")
    narrowed = selection.model_dump(exclude={"period", "since", "until"}, exclude_defaults=True)
    context = {
        "scope": selection,
        "narrowed": {key: value for key, value in narrowed.items() if value},
        "page": Paginator(rows, _ROWS_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "insights/cases.html", context)


@page(Permission.READ_INSIGHTS)
def list_turns(request: HttpRequest, person: Person) -> HttpResponse:
    scope = filters.read(Scope, request.GET.dict())
    finished, _ = turns.finished_turns(scope, person)
    shown = Paginator(finished, _ROWS_A_PAGE).get_page(request.GET.get("page"))
    visible = Session.objects.visible_to(person).only("title", "agent")
    sessions = visible.in_bulk({turn.session for turn in shown})
    rows = [(turn, sessions.get(turn.session)) for turn in shown]
    return render(request, "insights/turns.html", {"scope": scope, "page": shown, "rows": rows})


@require_POST
@page(Permission.ADMINISTER)
def adopt(request: HttpRequest, person: Person) -> HttpResponse:
    try:
        written = jsontext.loads_exactly(request.POST.get("rule", ""))
    except ValueError:
        raise Invalid.field("rule", "Not JSON.") from None
    saved = suggestions.adopt(written, by=person)
    messages.success(request, saved.outcome)
    return redirect(f"{reverse('insights')}?{request.GET.urlencode()}")


@require_POST
@page(Permission.READ_INSIGHTS)
def try_draft(request: HttpRequest, person: Person) -> HttpResponse:
    try:
        read = draft_rules if person.visibility.is_everything else posted_rules
        rules = read(request.POST)
    except BadRules as bad:
        return render(request, "insights/trial.html", {"mistakes": bad.mistakes}, status=422)
    return _tried(request, person, rules)


@require_safe
@page(Permission.READ_SETTINGS)
def try_proposal(request: HttpRequest, person: Person, number: int) -> HttpResponse:
    return _tried(request, person, effects.rules_to_try(number, by=person))


def _tried(request: HttpRequest, person: Person, rules: list[Rule]) -> HttpResponse:
    tried = trial.try_on_history(rules, Scope(period="90d"), by=person)
    return render(request, "insights/trial.html", {"trial": tried, "change": abs(tried.difference)})
