"""Signing in with a password, and resetting one."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context, ratelimit
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from agentconsole.accounts import logins, mail
from agentconsole.accounts.models import Person, Requirement, SignInRule
from agentconsole.accounts.roles import Role
from agentconsole.accounts.signin.audit_entries import record_failure
from agentconsole.accounts.signin.refusals import refuse

_NOT_WORTH_A_TOAST = ("account/messages/logged_in.txt", "account/messages/logged_out.txt")
_ATTEMPT = "password_attempt"  # a key of ACCOUNT_RATE_LIMITS
_WRONG = "The name or the password is wrong."


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": _WRONG,
        "email_password_mismatch": _WRONG,
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_login(self, request: HttpRequest, user: User, **login: Any) -> HttpResponse | None:
        name = user.get_username()
        if not user.is_active:
            return refuse(request, name, "This account is disabled. An admin can enable it.")
        if not Person.objects.filter(user=user).exclude(role=Role.SERVICE).exists():
            return refuse(request, name, "This account has no role that can sign in.")
        if SignInRule.current() == Requirement.SSO and not _is_sso(login):
            return refuse(request, name, "An admin requires single sign-on. Sign in with that.")
        return None

    def post_login(self, request: HttpRequest, user: User, **login: Any) -> HttpResponse:
        if SignInRule.current() == Requirement.TOTP and not _is_sso(login):
            request.session[logins.OWES_TOTP] = not logins.has_totp(user)
        response: HttpResponse = super().post_login(request, user, **login)
        return response

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        # A name that matches nobody is not recorded, since it is often a password in the wrong box.
        user = _named(credentials)
        record_failure(request, user.get_username() if user else "An unknown name", _WRONG)

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Count the attempts on one account together, however it is named and reached.

        allauth's own count is kept apart for each host name, and for a name and its address.
        """
        super().pre_authenticate(request, **credentials)
        if not ratelimit.consume(request, action=_ATTEMPT, key=_account_key(credentials)):
            raise self.validation_error("too_many_login_attempts")

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        user: User | None = super().authenticate(request, **credentials)
        if user:
            ratelimit.clear(request, action=_ATTEMPT, key=_account_key(credentials))
        return user

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        return not logins.is_fresh(context.request.session)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        # Someone who signs in through the provider must not get a way round it.
        if user.has_usable_password() and SignInRule.current() != Requirement.SSO:
            path = reverse("account_reset_password_from_key", args=[context["uid"], context["key"]])
            link = mail.link_to(path, context["request"])
            mail.send("Reset your password", "reset", to=user, link=link)

    def add_message(self, request: HttpRequest, level: int, *args: Any, **kwargs: Any) -> None:
        if not args or args[0] not in _NOT_WORTH_A_TOAST:
            super().add_message(request, level, *args, **kwargs)


def _is_sso(login: dict[str, Any]) -> bool:
    return "sociallogin" in (login["signal_kwargs"] or {})


def _account_key(credentials: dict[str, Any]) -> str:
    user = _named(credentials)
    return f"user {user.pk}" if user else f"unknown {_typed(credentials).lower()}"


def _typed(credentials: dict[str, Any]) -> str:
    return str(credentials.get("email") or credentials.get("username") or "")


def _named(credentials: dict[str, Any]) -> User | None:
    typed = _typed(credentials)
    found = User.objects.filter(Q(username__iexact=typed) | Q(email=typed.lower()))
    return found.first() if typed else None
