"""The request panel's "What happens if I do this?"."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Invalid, Problem
from interventions import lookup
from interventions.insights.rehearsal import outcomes, sandboxes
from interventions.models import Action, Interrupt
from interventions.schema_form.requests import form_for


@page(Permission.READ)
def rehearsals(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    interrupt = lookup.view_interrupt(interrupt_id, person)
    refusal = None
    if request.method == "POST":
        require(person, Permission.DECIDE)
        try:
            _start(request, interrupt, person)
        except Problem as problem:
            refusal = problem.detail
    columns = outcomes.side_by_side(interrupt_id, by=person)
    context = {
        "interrupt": interrupt,
        "columns": columns,
        "is_running": any(column.running for column in columns),
        "refusal": refusal,
    }
    return render(request, "insights/rehearse.html", context, status=422 if refusal else 200)


def _start(request: HttpRequest, interrupt: Interrupt, by: Person) -> None:
    """Rehearse the typed decision, if any, and also Approve and Reject to compare it with."""
    typed = request.GET.get("action")
    if typed:
        comment = request.POST.get("comment", "")
        given = _typed(request, interrupt, typed)
        sandboxes.rehearse(interrupt.id, typed, by=by, comment=comment, **given)
    lookup.require_open(interrupt)
    for action in (Action.APPROVE, Action.REJECT):
        if action in interrupt.actions:
            sandboxes.rehearse(interrupt.id, action, by=by)


def _typed(request: HttpRequest, interrupt: Interrupt, action: str) -> dict[str, Any]:
    if request.POST.get("revision") != str(interrupt.revision):
        raise Conflict("This request has changed since you opened it. Read it again.")
    name = "args" if action == Action.MODIFY else "value"
    form = form_for(interrupt, request.POST)
    if form.errors:
        said = " ".join(f"{field.label}: {field.errors[0]}." for field in form.errors)
        raise Invalid.field(name, said)
    return {name: form.value}
