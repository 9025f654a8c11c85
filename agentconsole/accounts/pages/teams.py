from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agentconsole.accounts.models import Person, Team
from agentconsole.accounts.pages.guard import page
from agentconsole.accounts.pages.team_forms import NewTeamForm, TeamForm
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams import changes, lookup, names
from agentconsole.audit import chain
from agentconsole.core.http.forms import refusals_on
from agentconsole.core.problems import Conflict

_form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@page(Permission.READ_SETTINGS)
def index(request: HttpRequest, person: Person) -> HttpResponse:
    teams = list(lookup.list_teams(by=person))
    owned = {name for team in teams for name in team.agent_names}
    context = {
        "teams": teams,
        "unowned": sorted(names.known_agents() - owned),
        "warnings": names.unknown_agents(sorted(owned)).values(),
    }
    return render(request, "teams/index.html", context)


@_form_page
@page(Permission.ADMINISTER)
def add(request: HttpRequest, person: Person) -> HttpResponse:
    form = NewTeamForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            team = changes.add_team(**form.cleaned_data, by=person)
            messages.success(request, f"Added the team {team.name}.")
            return redirect("teams")
    return render(request, "teams/edit.html", {"form": form}, status=422 if form.errors else 200)


@_form_page
@page(Permission.ADMINISTER)
def edit(request: HttpRequest, person: Person, team_id: int) -> HttpResponse:
    team = lookup.get_team(team_id, by=person)
    data = request.POST if request.method == "POST" else None
    form = TeamForm(data, initial=TeamForm.values_of(team))
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            chain.lock()
            stored = TeamForm.values_of(lookup.get_team(team_id, by=person))
            saved = changes.update_team(team_id, **form.merged(stored), by=person)
            messages.success(request, form.saved(_saved(saved, stored["agents"])))
            return redirect("teams")
    return render(request, "teams/edit.html", {"team": team, "form": form}, status=form.status)


@require_POST
@page(Permission.ADMINISTER)
def remove(request: HttpRequest, person: Person, team_id: int) -> HttpResponse:
    team = lookup.get_team(team_id, by=person)
    try:
        changes.remove_team(team_id, by=person)
    except Conflict as conflict:
        messages.error(request, conflict.detail)
        return redirect("team-edit", team_id)
    messages.success(request, f"Removed the team {team.name}.")
    return redirect("teams")


def _saved(team: Team, earlier_agents: list[str]) -> str:
    released = ", ".join(sorted({*earlier_agents} - {*team.agent_names}))
    return f"Saved {team.name}." + (
        f" All staff now see the work of {released}." if released else ""
    )
