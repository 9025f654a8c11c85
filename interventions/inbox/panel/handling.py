"""Views that handle a request without deciding it: claim, release, escalate and the like."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.forms import EditForm
from agentconsole.core.merging import Clashed
from agentconsole.core.problems import Invalid
from interventions import lookup, notes
from interventions.controls import grants
from interventions.inbox.replies import clash_in_dialog, done
from interventions.models import PRIORITIES
from interventions.routing import assignment


class PriorityForm(EditForm):
    priority = forms.ChoiceField(choices=[(each, each.capitalize()) for each in PRIORITIES])


@require_POST
@page(Permission.DECIDE)
def claim(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    assignment.claim(interrupt_id, by=person)
    return done("It is yours.")


@require_POST
@page(Permission.DECIDE)
def release(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    assignment.release(interrupt_id, by=person, note=request.POST.get("note", ""))
    return done("Released.")


@require_POST
@page(Permission.DECIDE)
def escalate(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    assignment.escalate(interrupt_id, by=person, note=request.POST.get("note", ""))
    return done("Escalated.")


@require_POST
@page(Permission.SUPERVISE)
def set_priority(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    form = PriorityForm(request.POST)
    if not form.is_valid():
        raise Invalid.field("priority", f"Must be one of {', '.join(PRIORITIES)}.")
    try:
        with lookup.locked_open(interrupt_id, person) as (_, interrupt):
            priority = form.merged({"priority": interrupt.priority})["priority"]
            assignment.set_priority(interrupt_id, priority, by=person)
    except Clashed as clashed:
        return clash_in_dialog(request, clashed)
    return done(form.saved(f"The priority is {priority}."))


@require_POST
@page(Permission.DECIDE)
def add_note(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    notes.add_note(interrupt_id, request.POST.get("text", ""), by=person)
    return done()


@require_POST
@page(Permission.DECIDE)
def revoke_grant(request: HttpRequest, person: Person, grant_id: int) -> HttpResponse:
    grants.revoke(grant_id, by=person)
    return done("That tool will ask again.")
