"""Views that handle a request without deciding it: claim, release, escalate and the like."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from interventions import notes
from interventions.controls import grants
from interventions.inbox.replies import done
from interventions.routing import assignment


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
    assignment.set_priority(interrupt_id, request.POST.get("priority", ""), by=person)
    return done("The priority was changed.")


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
