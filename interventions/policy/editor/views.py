from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.display.spelling import nearest
from agentconsole.core.display.times import viewer_zone
from agentconsole.core.merging import Clashed
from agentconsole.core.problems import Conflict, Invalid, NotFound
from interventions.policy import cautions, changes, differences, files, history, store, trying
from interventions.policy.editor import wording
from interventions.policy.editor.drafts import Draft, based_on, draft_rules
from interventions.policy.editor.forms import CallForm, RuleForm
from interventions.policy.editor.hints import hints
from interventions.policy.mistakes import BadRules
from interventions.policy.models import PolicyVersion, Proposal
from interventions.policy.proposals import closing, effects
from interventions.policy.verdicts import Policy

_VERSIONS_A_PAGE = 20


@page(Permission.READ_SETTINGS)
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    policy = store.current()
    warnings = cautions.about(policy.rules)
    described = [wording.describe(rule, warnings) for rule in policy.rules]
    groups = [
        (action, words, rows)
        for action, words in wording.ACTIONS.items()
        if (rows := [each for each in described if each.rule.then == action])
    ]
    context = {"groups": groups, "demoted": policy.demoted, "demotions": policy.demoted.items()}
    return render(request, "policy/overview.html", _shared(policy) | context)


@page(Permission.ADMINISTER)
def edit_rule(request: HttpRequest, person: Person) -> HttpResponse:
    if request.method != "POST":
        return _rule_page(request, _unbound_form(request, store.current()))
    return _save_rule(request, person, lambda form: Draft.of_rule(form, request.POST))


@require_POST
@page(Permission.ADMINISTER)
def remove_rule(request: HttpRequest, person: Person) -> HttpResponse:
    return _save_rule(request, person, lambda form: Draft.of_removal(request.POST))


@require_POST
@page(Permission.ADMINISTER)
def reinstate(request: HttpRequest, person: Person) -> HttpResponse:
    name = request.POST.get("rule", "")
    try:
        if proposal := changes.reinstate(name, by=person):
            return redirect("proposal", proposal.pk)
    except Conflict as conflict:
        messages.info(request, conflict.detail)
    else:
        messages.success(request, f"{name} allows again. Only its new calls can demote it.")
    return redirect("policy")


@page(Permission.READ_SETTINGS)
def edit_file(request: HttpRequest, person: Person) -> HttpResponse:
    policy, status = store.current(), 200
    context = _shared(policy) | {"source": files.write_rules(policy.rules)}
    context["based_on"] = policy.version
    if revised := _revised(request, person):
        source = files.write_rules(effects.proposed_rules(revised))
        context |= {"revised": revised, "source": source, "note": revised.note}
        context["based_on"] = revised.based_on
    if request.method == "POST":
        context |= {key: request.POST.get(key, "") for key in ("source", "note", "based_on")}
        try:
            if not (upload := request.FILES.get("upload")):
                saved = Draft.of_file(request.POST).save(by=person, note=context["note"])
                if revised:
                    closing.replace(revised.pk, saved.proposal, by=person)
                return _announce(request, saved)
            context["source"] = files.decode(upload.read(files.LARGEST + 1))
            changes.check(rules := files.read_rules(context["source"]), accepted=policy.rules)
            effect = differences.sum_up(differences.compare(policy.rules, rules))
            context |= {"opened": upload.name, "effect": effect, "based_on": policy.version}
        except BadRules as bad:
            context["mistakes"], status = bad.mistakes, bad.status
        except Clashed as clashed:
            context, status = context | _clash(request, clashed), clashed.status
        except Conflict as conflict:
            context["mistakes"], status = [conflict.detail], conflict.status
    return render(request, "policy/file.html", context, status=status)


@page(Permission.READ_SETTINGS)
def download(request: HttpRequest, person: Person) -> HttpResponse:
    text = files.write_rules(store.current().rules)
    headers = {"Content-Disposition": content_disposition_header(True, "policy.toml")}
    return HttpResponse(text, content_type="application/toml; charset=utf-8", headers=headers)


@page(Permission.READ_SETTINGS)
def versions(request: HttpRequest, person: Person) -> HttpResponse:
    pages = Paginator(PolicyVersion.objects.order_by("-number"), _VERSIONS_A_PAGE)
    shown = pages.get_page(request.GET.get("page"))
    context = {"policy": store.current(), "page": shown, "entries": history.entries(list(shown))}
    return render(request, "policy/history.html", context)


@require_POST
@page(Permission.ADMINISTER)
def roll_back(request: HttpRequest, person: Person, number: int) -> HttpResponse:
    try:
        saved = changes.roll_back(number, by=person, based_on=based_on(request.POST))
        return _announce(request, saved)
    except (BadRules, Conflict) as problem:
        messages.error(request, f"Nothing was changed. {problem.detail}")
        return redirect("policy-history")


@require_POST
@page(Permission.READ_SETTINGS)
def try_call(request: HttpRequest, person: Person) -> HttpResponse:
    form = CallForm(request.POST)
    context: dict[str, Any] = {"call": form}
    try:
        tried = trying.try_call(
            store.drafted(draft_rules(request.POST)), form.case(viewer_zone(request))
        )
    except BadRules as bad:
        context["mistakes"] = bad.mistakes
    except Invalid as invalid:
        form.blame(invalid)
    else:
        phrases = wording.term_phrases(tried.terms) if tried.terms else []
        deciding = (each.rule for each in tried.findings if each.rule.name == tried.rule)
        phrases += [phrase for rule in deciding for phrase in wording.spot_check_phrases(rule)]
        context |= {"tried": tried, "words": wording.ACTIONS[tried.then], "phrases": phrases}
    return render(request, "policy/try.html", context, status=200 if "tried" in context else 422)


def _shared(policy: Policy) -> dict[str, Any]:
    return {"policy": policy, "hints": hints(policy.rules), "call": CallForm()}


def _revised(request: HttpRequest, person: Person) -> Proposal | None:
    """Return the proposal whose rules the File tab starts from, if the address names one."""
    given = request.GET.get("proposal", "")
    found = effects.get_proposal(int(given[:9]), by=person) if given.isdecimal() else None
    return found if found and found.kind == Proposal.Kind.RULES else None


def _unbound_form(request: HttpRequest, policy: Policy) -> RuleForm:
    name = request.GET.get("name")
    if name is None:
        given = {key: request.GET.get(key) for key in ("agent", "tool")}
        return RuleForm(initial=given | {"then": "ask", "based_on": policy.version})
    for rule in policy.rules:
        if rule.name == name:
            return RuleForm.showing(rule, policy.version)
    hint = nearest(name, [rule.name for rule in policy.rules], "rules")
    raise NotFound(f"No rule has that name. It may have been renamed or removed. {hint}")


def _save_rule(
    request: HttpRequest, person: Person, draft_of: Callable[[RuleForm], Draft]
) -> HttpResponse:
    form = RuleForm(request.POST)
    try:
        return _announce(request, draft_of(form).save(by=person, note=request.POST.get("note", "")))
    except BadRules as bad:
        form.blame(bad)
        return _rule_page(request, form, bad.status)
    except Clashed as clashed:
        return _rule_page(request, form, clashed.status, **_clash(request, clashed))
    except Conflict as conflict:
        form.add_error(None, conflict.detail)
        return _rule_page(request, form, conflict.status)


def _rule_page(
    request: HttpRequest, form: RuleForm, status: int = 200, **more: Any
) -> HttpResponse:
    context = _shared(store.current()) | {"form": form, "actions": wording.CHOICES} | more
    return render(request, "policy/rule.html", context, status=status)


def _clash(request: HttpRequest, clashed: Clashed) -> dict[str, Any]:
    who = " and ".join(history.authors_after(based_on(request.POST)))
    return {"clashes": clashed.clashes, "who": who}


def _announce(request: HttpRequest, saved: changes.Saved) -> HttpResponse:
    if saved.proposal:
        messages.success(request, saved.outcome)
        return redirect("proposal", saved.proposal)
    others = saved.changes and history.authors_after(based_on(request.POST), saved.version)
    kept = f" It was merged with what {' and '.join(others)} saved meanwhile." if others else ""
    messages.success(request, saved.outcome + kept)
    return redirect("policy")
