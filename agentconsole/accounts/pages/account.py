"""The pages for one's own account, and for accepting an invitation."""

from allauth.account.utils import perform_login
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from agentconsole.accounts import invitations, logins
from agentconsole.accounts.models import Person, SignInRule
from agentconsole.accounts.pages.forms import PasswordForm
from agentconsole.accounts.pages.guard import page
from agentconsole.core.http.forms import refusals_on


@require_safe
@page()
def overview(request: HttpRequest, person: Person) -> HttpResponse:
    context = {
        "has_totp": logins.has_totp(person.user),
        "has_sso": logins.people_with_sso().filter(pk=person.pk).exists(),
        "sso": settings.OIDC,
        "requirement": SignInRule.current(),
    }
    return render(request, "account/overview.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def accept_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    invited = invitations.invited_person(secret)
    form = PasswordForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            person = invitations.accept(secret, form.cleaned_data["password"])
            response: HttpResponse = perform_login(request, person.user)
            return response
    context = {"form": form, "invited": invited}
    return render(request, "account/invitation.html", context, status=422 if form.errors else 200)
