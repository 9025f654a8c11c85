"""Puts sign-ins, and changes to one's own credentials, in the audit log."""

from typing import Any

from allauth.account import signals as account_signals
from allauth.account.adapter import get_adapter
from allauth.account.authentication import get_authentication_records
from allauth.mfa import signals as mfa_signals
from allauth.mfa.models import Authenticator
from django.contrib import auth
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.dispatch import receiver
from django.http import HttpRequest

from agentconsole.accounts import credentials
from agentconsole.accounts.models import Invitation, Person
from agentconsole.audit.chain import record

_METHODS = {"password": "a password", "mfa": "a code", "socialaccount": "single sign-on"}


def record_failure(request: HttpRequest, who: str, reason: str) -> None:
    details = {"summary": reason, "address": _address(request)}
    record("person.sign_in_failed", by=None, subject=who, details=details)


def _record(action: str, request: HttpRequest, user: User | None, summary: str = "") -> None:
    if user and (person := Person.objects.filter(user=user).first()):
        details = {"summary": summary, "address": _address(request)}
        record(action, by=person, subject=person.name, details=details)


def _address(request: HttpRequest) -> str | None:
    try:
        return str(get_adapter(request).get_client_ip(request))
    except PermissionDenied:  # it has no valid address, which must not stop a sign-out
        return None


@receiver(auth.user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    used = [_METHODS.get(each["method"]) for each in get_authentication_records(request, user)]
    how = " and ".join(dict.fromkeys(filter(None, used))) or "a link"
    _record("person.signed_in", request, user, f"With {how}")


@receiver(auth.user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    _record("person.signed_out", request, user)


@receiver([account_signals.password_changed, account_signals.password_reset])
def _password_changed(request: HttpRequest, user: User, signal: object, **_: Any) -> None:
    Invitation.objects.filter(person__user=user).delete()
    credentials.announce_change()
    was_reset = signal is account_signals.password_reset
    _record("person.password_changed", request, user, "By an emailed link" if was_reset else "")


@receiver(mfa_signals.authenticator_added)
def _totp_added(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        _record("person.totp_added", request, user)


@receiver(mfa_signals.authenticator_removed)
def _totp_removed(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        _record("person.totp_removed", request, user)


@receiver(mfa_signals.authenticator_reset)
def _codes_renewed(request: HttpRequest, user: User, **_: Any) -> None:
    _record("person.recovery_codes_renewed", request, user)


@receiver(mfa_signals.authentication_failed)
def _wrong_code(request: HttpRequest, user: User, **_: Any) -> None:
    record_failure(request, user.get_username(), "Wrong code")
