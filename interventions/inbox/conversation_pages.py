"""The conversations that people hold: a person's own list, and reading and reassigning one."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import colleagues
from interventions.conversations import holding
from interventions.inbox.filters import whole_number
from interventions.inbox.replies import done
from sessions import actions


@require_safe
@page(Permission.READ)
def own(request: HttpRequest, person: Person) -> HttpResponse:
    return render(request, "conversations/own.html", {"conversations": holding.held_by(person)})


@require_POST
@page(Permission.DECIDE)
def mark_read(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    holding.mark_read(session_id, through=whole_number(request.POST, "through") or 0, by=person)
    return HttpResponse(status=204)


@require_safe
@page(Permission.SUPERVISE)
def reassign_form(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    session = actions.get_session(session_id, person)
    context = {"session": session, "colleagues": holding.possible_holders(session, person)}
    return render(request, "conversations/reassign_form.html", context)


@require_POST
@page(Permission.SUPERVISE)
def reassign(request: HttpRequest, person: Person, session_id: UUID) -> HttpResponse:
    session = actions.get_session(session_id, person)
    to = people.find_person(request.POST.get("to", ""), among=colleagues(person))
    holding.reassign(session.id, to=to, by=person, note=request.POST.get("note", ""))
    return done(f"{to.name} has the conversation.")
