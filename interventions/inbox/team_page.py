"""The supervisor's board, and its controls."""

import re

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts import people, skills
from agentconsole.accounts.models import Person, Team
from agentconsole.accounts.pages import page
from agentconsole.accounts.pages.forms import SkillsField
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import colleagues, deciding_colleagues
from agentconsole.core.http.forms import EditForm
from agentconsole.core.merging import Clashed
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject
from interventions.controls import pause_names, paused_work, pauses
from interventions.inbox import arrivals
from interventions.inbox.filters import known_names, whole_number
from interventions.inbox.live.listings import row_key
from interventions.inbox.live.status_bar import shown_count
from interventions.inbox.queries.board import Member, board
from interventions.inbox.replies import clash_in_dialog, done, tally
from interventions.models import Interrupt, Pause
from interventions.requests import batches

_MAX_PIPS = 6
_ROWS = 25
_MEMBERS = 40
_STORM = re.compile(r"storm-([0-9]{1,9})")


class MemberForm(EditForm):
    skills = SkillsField(required=False)
    capacity = forms.IntegerField(
        error_messages=dict.fromkeys(("required", "invalid"), "Type a whole number, such as 5.")
    )

    @staticmethod
    def values_of(person: Person) -> JsonObject:
        return {"skills": person.skills, "capacity": person.capacity}


@require_safe
@page(Permission.READ_INSIGHTS)
def team(request: HttpRequest, person: Person) -> HttpResponse:
    most = None if request.GET.get("people") == "all" else _MEMBERS
    found = board(person, _ROWS, most_offline=most)
    on_queue = [each for each in found.members if each.state in ("available", "busy")]
    paused_agents = [each.name for each in found.pauses if each.scope == Pause.Scope.AGENT]
    context = {
        "board": found,
        "keyed_rows": [(row_key(row), row) for row in found.requests.items],
        "waiting": shown_count(found.counts.all),
        "unassigned": shown_count(found.counts.unassigned),
        "members": [
            (each, _pips(each), MemberForm(initial=MemberForm.values_of(each.person)).base)
            for each in found.members[:most]
        ],
        "on_queue": len(on_queue),
        "load": sum(each.load for each in on_queue),
        "capacity": sum(each.person.capacity for each in on_queue),
        "chart": arrivals.chart(found.arrivals),
        "pauses": [
            (
                each,
                pauses.team_names(each, person),
                pauses.may_resume(each, person),
                pause_names.mismatch(each.scope, each.name, by=person),
                paused_work.held_by(each, by=person),
            )
            for each in found.pauses
        ],
        "unpausable_agents": {*paused_agents, *person.visibility.hidden_agents},
        "teams": list(Team.objects.visible_to(person).values_list("name", flat=True)),
        "colleagues": list(deciding_colleagues(person).values_list("user__username", flat=True)),
        "known": known_names(person),
    }
    return render(request, "team/board.html", context)


@require_POST
@page(Permission.SUPERVISE)
def reassign(request: HttpRequest, person: Person) -> HttpResponse:
    name = request.POST.get("to", "")
    to = people.find_person(name) if name else None
    rows = request.POST.getlist("request")
    ids = [each for ticked in rows for each in _requests_in(ticked, person)]
    results = batches.assign_many(ids, to=to, by=person, note=request.POST.get("note", ""))
    return tally(results, "Reassigned" if to else "Released", by=person)


@require_POST
@page(Permission.SUPERVISE)
def change_member(request: HttpRequest, person: Person) -> HttpResponse:
    form, name = MemberForm(request.POST), request.POST.get("name", "")
    if not form.is_valid():
        field, said = next(iter(form.errors.items()))
        raise Invalid.field(field, str(said[0]))
    people.find_person(name, among=colleagues(person))
    try:
        with transaction.atomic():
            stored = MemberForm.values_of(people.lock_person(name))
            changed = people.update_person(name, by=person, **form.merged(stored))
    except Clashed as clashed:
        return clash_in_dialog(request, clashed)
    saved = form.saved(f"Saved the skills and capacity of {changed.name}.")
    if warning := skills.unused_warning(changed.skills, before=stored["skills"]):
        return done(f"{saved} {warning}", tone="error")
    return done(saved)


@require_POST
@page(Permission.SUPERVISE)
def pause(request: HttpRequest, person: Person) -> HttpResponse:
    given = {each: request.POST.get(each, "") for each in ("scope", "name", "note", "team")}
    warning = pause_names.mismatch(given["scope"], given["name"], by=person)
    if warning and "anyway" not in request.POST:
        response = render(request, "team/unknown_name.html", {"warning": warning}, status=422)
        response["HX-Retarget"], response["HX-Reswap"] = "#incident .incident__name", "afterend"
        return response
    return done(pauses.pause(**given, by=person).sentence)


@require_POST
@page(Permission.SUPERVISE)
def resume(request: HttpRequest, person: Person) -> HttpResponse:
    scope, name = request.POST.get("scope", ""), request.POST.get("name", "")
    pauses.resume(scope, name, by=person, pause_id=whole_number(request.POST, "pause"))
    return done("Resumed.")


def _requests_in(ticked: str, person: Person) -> list[str]:
    """Return the ids of the requests in a ticked row. A storm's row holds all its open ones."""
    if not (storm := _STORM.fullmatch(ticked)):
        return [ticked]
    members = (
        Interrupt.objects.visible_to(person).open().filter(storm_id=int(storm[1])).by_urgency()
    )
    return [str(each) for each in members.values_list("id", flat=True)[: batches.MAX_ROWS]]


def _pips(member: Member) -> list[bool]:
    capacity = member.person.capacity
    shown = min(capacity, _MAX_PIPS)
    return [place * capacity < member.load * shown for place in range(shown)]
