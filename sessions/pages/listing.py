from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from agentconsole.core.http.api.pagination import paginate
from sessions import registry, search
from sessions.models import Session, Status

_ROWS = 50


@require_safe
@page(Permission.READ)
def session_list(request: HttpRequest, person: Person) -> HttpResponse:
    chosen = {
        name: storable(request.GET.get(name, "")).strip()[:200]
        for name in ("q", "status", "agent", "customer")
    }
    exact = {
        "status": chosen["status"],
        "agent": chosen["agent"],
        "customer_id": chosen["customer"],
    }
    visible = Session.objects.visible_to(person).real()
    found = visible.filter(**{name: value for name, value in exact.items() if value})
    found = search.matching(found.defer("checkpoint", "metadata"), chosen["q"])
    context = {
        "page": paginate(found, request.GET.get("cursor"), lambda row: row, size=_ROWS),
        "chosen": chosen,
        "is_filtered": any(chosen.values()),
        "statuses": Status.choices,
        "agents": sorted({*registry.agents_visible_to(person), chosen["agent"]} - {""}),
    }
    return render(request, "sessions/list.html", context)
