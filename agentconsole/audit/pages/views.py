from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.audit import search, verification
from agentconsole.audit.exports import Export, Format
from agentconsole.audit.models import Check
from agentconsole.audit.pages.filters import FilterForm
from agentconsole.audit.pages.wording import Line, look_of
from agentconsole.audit.verification import Head
from agentconsole.core.problems import Invalid
from agentconsole.sdk.errors import FieldError

_PAGE_SIZE = 50
_MAX_COUNTED = 1000
_RARER_FILTERS = ("since", "through", "tool", "customer", "session")


@require_safe
@page(Permission.READ_AUDIT)
def log(request: HttpRequest, person: Person) -> HttpResponse:
    form = FilterForm(request)
    context = _results(form, person) if form.is_valid() else {}
    context |= {"form": form, "is_filtered": any(request.GET.values())}
    if "HX-Request" in request.headers:
        return render(request, "audit/results.html", context)
    actions = [(action, look_of(action).label) for action in search.values_of("action")]
    context |= _chain_status() | {
        "actions": sorted(actions, key=lambda each: each[1]),
        **{f"{name}s": _choices(request, name) for name in ("actor", "agent", "tool")},
        "shows_more": any(request.GET.get(name) for name in _RARER_FILTERS),
    }
    return render(request, "audit/log.html", context)


@require_safe
@page(Permission.READ_AUDIT)
def entry(request: HttpRequest, person: Person, seq: int) -> HttpResponse:
    found = search.get_entry(seq, by=person)
    line, story = Line(found), [Line(each) for each in search.story_of(found)]
    context = {
        "line": line,
        "story": story,
        "has_run": any(each.is_execution_of(line) for each in story),
        "is_intact": verification.is_intact(found),
    }
    template = "audit/detail.html" if "HX-Request" in request.headers else "audit/entry.html"
    return render(request, template, context)


@require_POST
@page(Permission.READ_AUDIT)
def verify(request: HttpRequest, person: Person) -> HttpResponse:
    try:
        saved = [Head.parse(each) for each in request.POST.get("heads", "").split()]
    except Invalid as invalid:
        messages.error(request, invalid.errors[0].message)
        return redirect("audit")
    check = verification.verify(saved, by=person)
    if "HX-Request" in request.headers:
        return render(request, "audit/status.html", _chain_status())
    if saved and not check.fault:
        messages.success(request, "The chain is whole, and still holds what you saved.")
    return redirect("audit")


@require_safe
@page(Permission.READ_AUDIT)
def export(request: HttpRequest, person: Person, kind: Format) -> HttpResponseBase:
    form = FilterForm(request)
    if not form.is_valid():
        raise Invalid([FieldError((name,), str(said[0])) for name, said in form.errors.items()])
    return Export(form.filters(), kind, by=person).response(request)


def _results(form: FilterForm, person: Person) -> dict[str, Any]:
    found = search.find_entries(form.filters(), by=person)
    before, after = form.cleaned_data["before"], form.cleaned_data["after"]
    if after is None:
        window = found.filter(seq__lt=before) if before else found
        shown = list(window.order_by("-seq")[:_PAGE_SIZE])
    else:
        shown = list(found.filter(seq__gt=after).order_by("seq")[:_PAGE_SIZE])[::-1]
    newest, oldest = (shown[0].seq, shown[-1].seq) if shown else (0, 0)
    count = found.order_by("-seq").values("seq")[: _MAX_COUNTED + 1].count()
    return {
        "lines": [Line(each) for each in shown],
        "count": min(count, _MAX_COUNTED),
        "has_more": count > _MAX_COUNTED,
        "newer": newest if (before or after) and found.filter(seq__gt=newest).exists() else None,
        "older": oldest if count > _PAGE_SIZE and found.filter(seq__lt=oldest).exists() else None,
    }


def _choices(request: HttpRequest, name: str) -> list[tuple[str, str]]:
    """Return a filter's choices.

    They include the chosen value even if no entry has it, so that the bar shows what is applied.
    """
    values = {*search.values_of(name), request.GET.get(name, "")} - {""}
    return [(value, value) for value in sorted(values, key=str.lower)]


def _chain_status() -> dict[str, Any]:
    check, head = Check.objects.order_by("pk").last(), Head.current()
    return {"check": check, "head": head, "unchecked": head.seq - (check.head_seq if check else 0)}
