"""The few of allauth's pages that the console offers. Nobody can sign up or edit an address."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path, re_path
from django.views.generic import RedirectView

from agentconsole.accounts import logins, mail
from agentconsole.accounts.models import Requirement, SignInRule

View = Callable[..., HttpResponseBase]


class _Login(account.LoginView):  # type: ignore[misc]
    def get_form(self, *args: Any) -> BaseForm:
        form: BaseForm = super().get_form(*args)
        form.fields["login"].label = "Name or email"
        form.fields["password" if form.is_bound else "login"].widget.attrs["autofocus"] = True
        form.fields["password"].help_text = ""  # the page has this link below the button
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # Skip allauth's own method, which looks for a sign-up page to link to.
        context: dict[str, Any] = super(account.LoginView, self).get_context_data(**kwargs)
        sso_only = settings.OIDC is not None and SignInRule.current() == Requirement.SSO
        return context | {"sso": settings.OIDC, "sso_only": sso_only}


def _reset_password(request: HttpRequest) -> HttpResponseBase:
    if not mail.is_set_up():
        return render(request, "account/password_reset_unavailable.html")
    response: HttpResponseBase = account.password_reset(request)
    return response


def _start_sso(request: HttpRequest, provider_id: str) -> HttpResponseBase:
    try:
        response: HttpResponseBase = oidc.login(request, provider_id)
    except OSError:  # its configuration could not be fetched
        return render(request, "socialaccount/authentication_error.html", status=503)
    return response


def _guarded(view: View) -> View:
    @wraps(view)
    def without_ended_login(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        logins.forget_if_ended(request)
        return view(request, **kwargs)

    return without_ended_login


def _page(route: str, view: View, name: str) -> URLPattern:
    return path(f"accounts/{route}/", _guarded(view), name=name)


urlpatterns = [
    _page("login", _Login.as_view(), "account_login"),
    _page("logout", account.logout, "account_logout"),
    _page("confirm", account.reauthenticate, "account_reauthenticate"),
    _page("password/change", account.password_change, "account_change_password"),
    _page("password/set", RedirectView.as_view(pattern_name="account"), "account_set_password"),
    _page("password/reset", _reset_password, "account_reset_password"),
    _page("password/reset/sent", account.password_reset_done, "account_reset_password_done"),
    _page(
        "password/reset/done",
        RedirectView.as_view(pattern_name="account_login"),
        "account_reset_password_from_key_done",
    ),
    re_path(
        r"^accounts/password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        _guarded(account.password_reset_from_key),
        name="account_reset_password_from_key",
    ),
    _page("code", mfa.authenticate, "mfa_authenticate"),
    _page("confirm/code", mfa.reauthenticate, "mfa_reauthenticate"),
    _page("authenticator", RedirectView.as_view(pattern_name="account"), "mfa_index"),
    _page("authenticator/add", totp.activate_totp, "mfa_activate_totp"),
    _page("authenticator/remove", totp.deactivate_totp, "mfa_deactivate_totp"),
    _page("recovery-codes", recovery_codes.view_recovery_codes, "mfa_view_recovery_codes"),
    _page(
        "recovery-codes/renew",
        recovery_codes.generate_recovery_codes,
        "mfa_generate_recovery_codes",
    ),
    _page("oidc/<slug:provider_id>/login", _start_sso, "openid_connect_login"),
    _page("oidc/<slug:provider_id>/login/callback", oidc.callback, "openid_connect_callback"),
    _page(
        "oidc/cancelled",
        RedirectView.as_view(pattern_name="account_login"),
        "socialaccount_login_cancelled",
    ),
]
