from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from agentconsole.core.http.api.pagination import paginate
from agentconsole.core.http.dates import DateRangeForm
from agentconsole.core.problems import Invalid
from sessions import registry
from sessions.models import Status
from sessions.search import matches
from sessions.search.queries import Filters, find_sessions, metadata_pair

_ROWS = 50
_TYPED = ("q", "status", "agent", "customer")
_SWITCHES = ("on_hold", "taken_over")
_RARER_FILTERS = ("since", "through", "metadata", *_SWITCHES)


class RarerFiltersForm(DateRangeForm):
    metadata = forms.CharField(required=False, max_length=200)
    on_hold = forms.BooleanField(required=False)
    taken_over = forms.BooleanField(required=False)

    def clean_metadata(self) -> list[str]:
        typed = self.cleaned_data["metadata"]
        try:
            return [metadata_pair(typed)] if typed else []
        except Invalid as invalid:
            raise forms.ValidationError(invalid.errors[0].message) from None

    def filters(self) -> dict[str, Any]:
        since, until = self.moments()
        switches = {name: self.cleaned_data[name] or None for name in _SWITCHES}
        return switches | {
            "since": since,
            "until": until,
            "metadata": self.cleaned_data["metadata"],
        }


@require_safe
@page(Permission.READ)
def session_list(request: HttpRequest, person: Person) -> HttpResponse:
    chosen = {name: storable(request.GET.get(name, "")).strip()[:200] for name in _TYPED}
    form = RarerFiltersForm(request)
    shows_more = any(request.GET.get(name) for name in _RARER_FILTERS)
    context = {
        "chosen": chosen,
        "form": form,
        "shows_more": shows_more,
        "is_filtered": shows_more or any(chosen.values()),
        "statuses": Status.choices,
        "agents": sorted({*registry.agents_visible_to(person), chosen["agent"]} - {""}),
    }
    if form.is_valid():
        found = find_sessions(Filters(**(form.filters() | chosen)), by=person)
        found = found.defer("checkpoint", "metadata")
        listed = paginate(found, request.GET.get("cursor"), lambda row: row, size=_ROWS)
        lines = matches.in_sessions([each.id for each in listed.items], chosen["q"])
        context |= {"page": listed, "rows": [(each, lines.get(each.id)) for each in listed.items]}
    return render(request, "sessions/list.html", context)
