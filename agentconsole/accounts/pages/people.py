from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agentconsole.accounts import invitations, people, skills
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Requirement, Team
from agentconsole.accounts.pages.forms import (
    NewPersonForm,
    PersonForm,
    RequirementForm,
    ServiceForm,
    StaffForm,
)
from agentconsole.accounts.pages.guard import page
from agentconsole.accounts.roles import Permission, Role
from agentconsole.accounts.signin import requirement, totp
from agentconsole.accounts.teams.names import unknown_agents
from agentconsole.core.fields import storable
from agentconsole.core.http.forms import refusals_on
from agentconsole.core.problems import Conflict

_PER_PAGE = 50
_form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@page(Permission.READ_SETTINGS)
def index(request: HttpRequest, person: Person) -> HttpResponse:
    listed = people.list_people(by=person).order_by("-user__is_active", Lower("user__username"))
    name = storable(request.GET.get("q", "")).strip()
    pages = Paginator(listed.filter(user__username__icontains=name), _PER_PAGE)
    context = {
        "people": pages.get_page(request.GET.get("page")),
        "q": name,
        "has_teams": Team.objects.exists(),
    }
    return render(request, "people/index.html", context)


@_form_page
@page(Permission.ADMINISTER)
def add(request: HttpRequest, person: Person) -> HttpResponse:
    form = NewPersonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            added = people.add_person(**form.cleaned_data, by=person)
            messages.success(request, f"Added {added.name}.")
            if warning := skills.unused_warning(added.skills):
                messages.error(request, warning)
            uses_sso = requirement.get_requirement(by=person) == Requirement.SSO
            if added.role == Role.SERVICE or uses_sso:
                return redirect("person", added.name)
            return _invite(request, person, added.name)
    return render(request, "people/add.html", {"form": form}, status=422 if form.errors else 200)


@_form_page
@page(Permission.READ_SETTINGS)
def show(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    shown = people.get_person(name, by=person)
    if request.method == "POST":
        require(person, Permission.ADMINISTER)
    data = request.POST if request.method == "POST" else None
    kind = ServiceForm if shown.role == Role.SERVICE else StaffForm
    form = kind(data, initial=PersonForm.values_of(shown))
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            stored = PersonForm.values_of(people.lock_person(name))
            saved = people.update_person(name, **form.merged(stored), by=person)
            messages.success(request, form.saved(f"Saved {saved.name}."))
            if warning := skills.unused_warning(saved.skills, before=stored["skills"]):
                messages.error(request, warning)
            for warning in unknown_agents(saved.agents or ()).values():
                messages.error(request, warning)
            stepped_down = saved == person and not saved.may(Permission.READ_SETTINGS)
            return redirect("account" if stepped_down else "people")
    context = {"shown": shown, "form": form, "live_tokens": shown.tokens.live().count()}
    return render(request, "people/show.html", context, status=form.status)


@require_POST
@page(Permission.ADMINISTER)
def disable(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    try:
        messages.success(request, f"Disabled {people.disable_person(name, by=person).name}.")
    except Conflict as conflict:
        messages.error(request, conflict.detail)
    return redirect("person", name)


@require_POST
@page(Permission.ADMINISTER)
def enable(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    messages.success(request, f"Enabled {people.enable_person(name, by=person).name}.")
    return redirect("person", name)


@require_POST
@page(Permission.ADMINISTER)
def invite(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    return _invite(request, person, name)


@require_POST
@page(Permission.ADMINISTER)
def reset_totp(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    totp.remove_authenticator(name, by=person)
    messages.success(request, "Removed the authenticator app.")
    return redirect("person", name)


@_form_page
@page(Permission.READ_SETTINGS)
def require_of_everyone(request: HttpRequest, person: Person) -> HttpResponse:
    current = requirement.get_requirement(by=person)
    if request.method == "POST":
        require(person, Permission.ADMINISTER)
    data = request.POST if request.method == "POST" else None
    form = RequirementForm(data, initial={"requirement": current})
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            chosen = form.merged({"requirement": requirement.lock_requirement()})["requirement"]
            requirement.set_requirement(Requirement(chosen), by=person)
            messages.success(request, form.saved("Saved how people sign in."))
            return redirect("people")
    context = {"form": form, "current": current, "sso": settings.OIDC}
    return render(request, "people/sign_in.html", context, status=form.status)


def _invite(request: HttpRequest, person: Person, name: str) -> HttpResponse:
    """Invite a person, and show the link in this response. A redirect would have to store it."""
    invited = invitations.invite(name, by=person, request=request)
    context = {"invited": invited, "shown": people.find_person(name)}
    return render(request, "people/invited.html", context)
