from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Forbidden, Invalid, Problem
from interventions.policy import cautions, files, store
from interventions.policy.editor.drafts import based_on
from interventions.policy.models import Proposal
from interventions.policy.proposals import closing, effects, opening, option, signers

_A_PAGE = 30


@require_safe
@page(Permission.READ_SETTINGS)
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    open_first = Case(When(status=Proposal.Status.OPEN, then=0), default=1)
    rows = Proposal.objects.defer("rules").order_by(open_first, "-pk")
    context = {
        "policy": store.current(),
        "page": Paginator(rows, _A_PAGE).get_page(request.GET.get("page")),
        "since": option.on_since(),
        "admins": option.admins().count(),
    }
    return render(request, "policy/proposals.html", context)


@require_POST
@page(Permission.ADMINISTER)
def switch(request: HttpRequest, person: Person) -> HttpResponse:
    if request.POST.get("to") == "on":
        try:
            option.turn_on(by=person)
            messages.success(request, "Changes to the policy now need two people.")
        except Conflict as conflict:
            messages.error(request, conflict.detail)
    elif proposal := opening.propose_turning_off(by=person, note=request.POST.get("note", "")):
        return redirect("proposal", proposal.pk)
    return redirect("proposals")


@require_safe
@page(Permission.READ_SETTINGS)
def show(request: HttpRequest, person: Person, number: int) -> HttpResponse:
    return _page(request, person, number)


@require_POST
@page(Permission.ADMINISTER)
def decide(request: HttpRequest, person: Person, number: int) -> HttpResponse:
    comment = request.POST.get("comment", "")
    try:
        match request.POST.get("action"):
            case "accept":
                done = closing.accept(
                    number, by=person, based_on=based_on(request.POST), comment=comment
                )
            case "decline":
                done = closing.decline(number, by=person, comment=comment)
            case "withdraw":
                done = closing.withdraw(number, by=person, comment=comment)
            case _:
                raise Invalid.field("action", "Choose Accept, Decline or Withdraw.")
    except (Conflict, Forbidden, Invalid) as problem:
        return _page(request, person, number, problem)
    messages.success(request, done.outcome)
    return redirect("proposal", number)


def _page(
    request: HttpRequest, person: Person, number: int, problem: Problem | None = None
) -> HttpResponse:
    proposal = effects.get_proposal(number, by=person)
    effect = effects.effect_of(proposal)
    context: dict[str, Any] = {
        "policy": effect.in_force,
        "proposal": proposal,
        "effect": effect,
        "comment": request.POST.get("comment", ""),
        "problem": problem.errors[0].message if isinstance(problem, Invalid) else problem,
    }
    if proposal.is_open:
        changed = {each.name for each in effect.changes}
        edited = {each.name for each in effect.changes if each.kind == "changed"}
        whole = [rule for rule in effect.rules or () if rule.name in edited]
        context |= {
            "is_signed": signers.is_signed(proposal),
            "objection": signers.objection(proposal, person),
            "waiting_for": signers.who_may_accept(proposal),
            "cautions": [e for e in cautions.about(effect.rules or ()) if e.name in changed],
            "whole_rules": files.write_rules(whole) if whole else "",
        }
    return render(
        request, "policy/proposal.html", context, status=problem.status if problem else 200
    )
