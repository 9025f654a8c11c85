from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from agentconsole.accounts.models import Person
from agentconsole.accounts.pages import page
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid, TooLarge
from agentconsole.sdk.gateway import Gateway
from sessions import actions, registry
from sessions.pages.forms import StartForm, uploads


@require_http_methods(["GET", "POST"])
@page(Permission.START_SESSIONS)
def new_session(request: HttpRequest, person: Person) -> HttpResponse:
    visible = registry.agents_visible_to(person).values()
    agents = {each.name: each.description for each in visible if not isinstance(each, Gateway)}
    first = request.GET.get("agent") or next(iter(agents), "")
    form = StartForm(list(agents), request.POST or None, initial={"agent": first})
    if form.is_valid():
        given = form.cleaned_data
        try:
            session = actions.start_session(
                given["agent"],
                given["message"],
                by=person,
                author=given["author"],
                customer=form.customer(),
                metadata=given["metadata"],
                files=uploads(request),
            )
        except (Invalid, TooLarge) as problem:
            form.add_error(None, problem.detail)
        else:
            return redirect("session", session.id)
    context = {"form": form, "agents": list(agents.items())}
    return render(request, "sessions/new.html", context, status=422 if form.errors else 200)
