"""The pages on which people flag calls and give verdicts."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.display.text import shortened, spelled
from agentconsole.core.http.forms import EditForm
from agentconsole.core.merging import Clashed
from agentconsole.core.problems import Conflict, Invalid
from interventions.inbox.panel.deciding import comment_in
from interventions.inbox.panel.first_screen import first_screen
from interventions.inbox.replies import clash_in_dialog, done
from interventions.notes import checked_text
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.spot_checks import (
    as_it_stood,
    flagging,
    listing,
    lookup,
    shares,
    verdicts,
)

_ALREADY_FLAGGED = "You have already flagged this call, so this comment was not saved."
_COMMON_REASONS = (
    "It is not what the customer asked for.",
    "An argument is wrong.",
    "It is against our policy.",
    "The customer had not confirmed it.",
)


class SharesForm(EditForm):
    allowed = forms.CharField(label="Writes that a rule allows")
    approved = forms.CharField(label="Writes that people approve")


@require_safe
@page(Permission.READ)
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    context = listing.listing(request.GET, person, None)
    if person.may(Permission.READ_INSIGHTS):
        context["shares"] = shares.get_shares(by=person)
        context["form"] = SharesForm(initial=context["shares"])
    return render(request, "spot_checks/overview.html", context)


@require_safe
@page(Permission.READ)
def show(request: HttpRequest, person: Person, check_id: UUID) -> HttpResponse:
    """Show a spot check beside the list. `?part=live` gives only the parts that can change."""
    check = lookup.view_check(check_id, person)
    objection = lookup.objection(person, check)
    context = listing.listing(request.GET, person, check) | {
        "spot": check,
        "objection": objection,
        "may_reopen": not objection and verdicts.may_withdraw(person, check),
        "reasons": _COMMON_REASONS,
    }
    if request.GET.get("part") == "live":
        return render(request, "spot_checks/live.html", context)
    return render(request, "spot_checks/check.html", context | _as_it_stood(check, person))


@require_POST
@page(Permission.SUPERVISE)
def viewing(request: HttpRequest, person: Person, check_id: UUID) -> HttpResponse:
    verdicts.note_viewing(check_id, by=person)
    return HttpResponse(status=204)


@require_POST
@page(Permission.SUPERVISE)
def give_verdict(request: HttpRequest, person: Person, check_id: UUID) -> HttpResponse:
    lookup.get_check(check_id, person)
    verdict, comment = request.POST.get("action", ""), comment_in(request)
    if verdict == Verdict.WRONG and not comment:
        raise Invalid.field("comment", "Choose a reason, or write what is wrong.")
    check = verdicts.give(check_id, verdict, by=person, comment=comment)
    messages.success(request, f"Marked {verdict}: {spelled(shortened(check.call.summary, 200))}")
    tab = request.POST.get("tab", "")
    following = listing.next_after(check, person, tab)
    path = reverse("spot-check", args=[following.id]) if following else reverse("spot-checks")
    query = "?tab=flagged" if tab == "flagged" else ""
    return HttpResponse(headers={"HX-Redirect": path + query})


@require_POST
@page(Permission.SUPERVISE)
def reopen(request: HttpRequest, person: Person, check_id: UUID) -> HttpResponse:
    verdicts.reopen(check_id, by=person)
    return done("The verdict was withdrawn.")


@require_POST
@page(Permission.ADMINISTER)
def set_shares(request: HttpRequest, person: Person) -> HttpResponse:
    form = SharesForm(request.POST)
    if not form.is_valid():
        field, errors = next(iter(form.errors.items()))
        raise Invalid.field(field, str(errors[0]))
    try:
        with transaction.atomic():
            chain.lock()
            saved = shares.set_shares(**form.merged(shares.get_shares(by=person)), by=person)
    except Clashed as clashed:
        return clash_in_dialog(request, clashed)
    said = f"From now on, {saved['allowed']} of allowed writes and {saved['approved']} of approvals"
    messages.success(request, form.saved(f"{said} are drawn."))
    return HttpResponse(headers={"HX-Redirect": reverse("spot-checks")})


@require_http_methods(["GET", "HEAD", "POST"])
@page(Permission.DECIDE)
def flag(request: HttpRequest, person: Person, session_id: UUID, call_id: str) -> HttpResponse:
    session, started = flagging.find_start(session_id, call_id, by=person)
    comment = request.POST.get("comment", "")
    context = {"session_id": session_id, "session": session, "started": started, "comment": comment}
    if request.method != "POST":
        return render(request, "spot_checks/flag.html", context)
    try:
        flagging.flag(session_id, call_id, by=person, comment=comment)
    except Conflict as conflict:
        is_own = conflict.extra.get("flagged_by") == person.name
        check = SpotCheck.objects.filter(call__session=session, call__call_id=call_id)
        said = checked_text(comment, "comment")
        is_double_click = is_own and check.filter(flag_comment=said).exists()
        if not is_double_click:
            context["refusal"] = _ALREADY_FLAGGED if is_own else conflict.detail
            return render(request, "spot_checks/flag.html", context, status=409)
    messages.success(request, "Flagged. A supervisor will check the call.")
    return redirect("session", session_id)


def _as_it_stood(check: SpotCheck, person: Person) -> dict[str, Any]:
    past = as_it_stood.request_for(check)
    decisions = list(past.decisions.select_related("by__user")) if check.interrupt_id else []
    return first_screen(past, person) | {"r": past, "decisions": decisions, "has_run": True}
