"""What the panel asks of a tool's hooks after it has opened: fresh facts, and those of an edit."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Invalid, Unavailable
from agentconsole.runtime.jsontext import same
from interventions import authority, lookup
from interventions.inbox.filters import whole_number
from interventions.models import Action, Interrupt
from interventions.requests import drafts, hooks, refreshing
from interventions.schema_form.requests import form_for


@require_POST
@page(Permission.DECIDE)
def refresh(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    """Answer with the reason why the facts are not fresh, or with nothing."""
    seconds = hooks.TIME_LIMIT_ON_DEMAND if "on_demand" in request.POST else hooks.TIME_LIMIT
    try:
        refreshing.refresh(interrupt_id, by=person, seconds=seconds)
    except (Conflict, Unavailable) as problem:
        is_closed = "interrupt_status" in problem.extra  # which the panel says by itself
        return render(
            request, "request/not_refreshed.html", {"why": not is_closed and problem.detail}
        )
    return HttpResponse(status=204)


@require_POST
@page(Permission.DECIDE)
def draft(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    """Show what the edited call would do. A form with errors or with no change shows nothing."""
    interrupt = lookup.get_interrupt(interrupt_id, person)
    is_current = whole_number(request.POST, "revision") == interrupt.revision
    if not is_current or Action.MODIFY not in interrupt.actions:
        return HttpResponse(status=204)
    form = form_for(interrupt, request.POST)
    if form.errors or same(form.value, interrupt.shown_args):
        return HttpResponse(status=204)
    return render(request, "request/draft.html", _about(interrupt, form.value, person))


def _about(interrupt: Interrupt, args: Any, person: Person) -> dict[str, Any]:
    try:
        changed = drafts.draft(interrupt, args, by=person)
    except Invalid as invalid:
        return {"refusal": " ".join(each.message for each in invalid.errors)}
    except (Conflict, Unavailable) as problem:
        return {"failure": problem.detail}
    return {
        "d": changed,
        "objection": authority.objection(person, changed, Action.APPROVE),
        "receipt": drafts.receipt(changed, person),
    }
