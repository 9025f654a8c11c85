from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Person
from agentconsole.accounts.pages.forms import TokenForm
from agentconsole.accounts.pages.guard import page
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.http.forms import refusals_on

_PAGE_SIZE = 100


@require_safe
@page(Permission.READ_SETTINGS)
def index(request: HttpRequest, person: Person) -> HttpResponse:
    listed = tokens.list_tokens(by=person).order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    shown = Paginator(listed, _PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "tokens/index.html", {"tokens": shown})


@require_http_methods(["GET", "HEAD", "POST"])
@page(Permission.ADMINISTER)
def create(request: HttpRequest, person: Person) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = TokenForm(data, initial={"owner": request.GET.get("for")})
    if form.is_valid():
        with refusals_on(form):
            owner, days = people.find_person(form.cleaned_data["owner"]), form.cleaned_data["days"]
            secret = tokens.create_token(
                owner,
                label=form.cleaned_data["label"],
                expires_at=clock.now() + timedelta(days=days) if days else None,
                by=person,
            )
            return render(request, "tokens/created.html", {"secret": secret, "owner": owner})
    return render(request, "tokens/new.html", {"form": form}, status=422 if form.errors else 200)


@require_POST
@page(Permission.ADMINISTER)
def revoke(request: HttpRequest, person: Person, token_id: int) -> HttpResponse:
    token = tokens.revoke_token(token_id, by=person)
    messages.success(request, f"Revoked {token.prefix}….")
    return redirect("tokens")
