"""Takes a decision from the request panel."""

import re
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.display.text import is_unseen
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.sdk.errors import FieldError
from interventions import lookup, request_context
from interventions.as_seen import Screen
from interventions.inbox.filters import whole_number
from interventions.inbox.panel.wording import words_for
from interventions.inbox.replies import done
from interventions.models import Action, Interrupt, Kind, Status
from interventions.requests import decisions, drafts, giving_back
from interventions.schema_form import known_ids, suggestions
from interventions.schema_form.form import SchemaForm
from interventions.schema_form.requests import form_for


@require_POST
@page(Permission.DECIDE)
def decide(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    interrupt = lookup.get_interrupt(interrupt_id, person)
    lookup.require_open(interrupt)
    if not _was_seen(request, interrupt):
        raise Conflict("Someone has changed this request. Read it again, then decide.")
    action = request.POST.get("action", "")
    form, given = None, dict[str, Any]()
    if action == Action.ANSWER and interrupt.kind == Kind.UNKNOWN_OUTCOME:
        given["value"] = _result_in(request)
    elif action in (Action.MODIFY, Action.ANSWER):
        form = form_for(interrupt, request.POST)
        if form.errors:
            return _refuse(request, interrupt, form)
        given["args" if action == Action.MODIFY else "value"] = form.value
    try:
        decided = decisions.decide(
            interrupt.id,
            action,
            by=person,
            comment=comment_in(request),
            revision=interrupt.revision,
            grant="grant" in request.POST,
            seen=whole_number(request.POST, "seen") or 0,
            facts_version=request.POST.get("facts_version"),
            screen=_screen(request),
            **given,
        )
    except Invalid as invalid:
        if not form or any(error.path[0] not in given for error in invalid.errors):
            raise
        form.add_errors(replace(error, path=error.path[1:]) for error in invalid.errors)
        return _refuse(request, interrupt, form)
    if decided.kind == Kind.HAND_OVER and decided.status == Status.APPROVED:
        return HttpResponse(headers={"HX-Redirect": reverse("session", args=[decided.session_id])})
    return done(f"{_outcome(decided)}: {decided.summary}", event="decided")


@require_POST
@page(Permission.DECIDE)
def give_back(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    given = giving_back.give_back(interrupt_id, by=person, comment=comment_in(request))
    return done(f"Given back to the agent: {given.summary}", event="decided")


@require_POST
@page(Permission.DECIDE)
def check_form(request: HttpRequest, person: Person, interrupt_id: UUID) -> HttpResponse:
    """Render the form as it was sent, with its changes and errors marked. Nothing is stored."""
    interrupt = lookup.get_interrupt(interrupt_id, person)
    if not _was_seen(request, interrupt):
        return HttpResponse(status=204)  # the panel reports the change, and keeps what was typed
    form = form_for(interrupt, request.POST)
    if form.edit == "suggestion" and (opinion := interrupt.context.second_opinion):
        form = suggestions.with_change(interrupt, form, opinion.change)
    form.hide_untouched_errors()
    return _draw(request, interrupt, form)


def comment_in(request: HttpRequest) -> str:
    """Return the comment: the chosen common reason, if any, and then the person's own words."""
    return " ".join(request.POST.get(part, "").strip() for part in ("reason", "comment")).strip()


def _screen(request: HttpRequest) -> Screen:
    said = re.findall(r"[0-9]{1,9}", request.POST.get("said", ""))
    drawn_at, receipt = whole_number(request.POST, "drawn_at"), request.POST.get("receipt", "")
    milliseconds = whole_number(request.POST, "milliseconds_on_screen")
    seconds = None if milliseconds is None else milliseconds / 1000
    return Screen("panel", drawn_at, frozenset(map(int, said)), receipt, seconds)


def _result_in(request: HttpRequest) -> str:
    result = request.POST.get("result", "").replace("\r\n", "\n").strip()
    if all(each.isspace() or is_unseen(each) for each in result):
        raise Invalid([FieldError((), "Write the result. The agent reads it as the call's own.")])
    return result


def _was_seen(request: HttpRequest, interrupt: Interrupt) -> bool:
    """Return True if the form was drawn for the request's current revision.

    Fields are named by position, so they cannot be read against another revision.
    """
    return whole_number(request.POST, "revision") == interrupt.revision


def _draw(request: HttpRequest, interrupt: Interrupt, form: SchemaForm) -> HttpResponse:
    if interrupt.kind == Kind.APPROVAL and isinstance(form.value, dict):
        proposed = request_context.context_of(interrupt)
        typed = drafts.context_for(interrupt, form.value) if form.changes else proposed
        known_ids.explain(form, proposed, typed)
    context = {"form": form, "interrupt": interrupt, "is_answer": interrupt.kind == Kind.QUESTION}
    return render(request, "schema_form/form.html", context)


def _refuse(request: HttpRequest, interrupt: Interrupt, form: SchemaForm) -> HttpResponse:
    response = _draw(request, interrupt, form)
    response.status_code = 422
    response["HX-Retarget"], response["HX-Reswap"] = "#editor", "outerMorph"
    response["HX-Trigger"] = "refused"
    return response


def _outcome(interrupt: Interrupt) -> str:
    words = words_for(interrupt)
    match interrupt.status:
        case Status.OPEN:
            return f"{len(interrupt.approvers)} of {interrupt.terms.approvals} approvals"
        case Status.APPROVED:
            return "Approved with changes" if interrupt.modified else words.approved
        case Status.REJECTED:
            return words.rejected
        case _:
            return "Answered"
