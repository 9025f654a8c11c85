"""Finds the person behind a login cookie, and ends logins."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added
from django.contrib import auth
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import F, QuerySet
from django.dispatch import receiver
from django.http import HttpRequest

from agentconsole.accounts import credentials
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.core import clock

OWES_TOTP = "console_owes_totp"

_EPOCH = "console_login_epoch"
_SIGNED_IN_AT = "console_signed_in_at"
_FRESH_SECONDS = 300


def signed_in(request: HttpRequest) -> Person | None:
    """Return the person who is signed in.

    That is None until they have set up a required authenticator app.
    """
    person = holder_of(request)
    return None if person is None or owes_totp(request.session) else person


def holder_of(request: HttpRequest) -> Person | None:
    if not hasattr(request, "user") or not request.user.is_authenticated:
        return None
    person: Person | None = getattr(request.user, "console_person", None)
    if person is None or person.role == Role.SERVICE:
        return None
    return person if request.session.get(_EPOCH) == person.login_epoch else None


def owes_totp(session: SessionBase) -> bool:
    return bool(session.get(OWES_TOTP))


def is_fresh(session: SessionBase) -> bool:
    """Return True if the person signed in so recently that they need not confirm it again."""
    return bool(clock.now().timestamp() - session.get(_SIGNED_IN_AT, 0) < _FRESH_SECONDS)


def forget_if_ended(request: HttpRequest) -> None:
    """Sign out a login that has been ended, before allauth accepts it.

    Django knows nothing of login epochs. A login that still has to set up an authenticator also
    ends, once another login has done that.
    """
    if request.user.is_authenticated:
        person = holder_of(request)
        if person is None or (owes_totp(request.session) and has_totp(person.user)):
            request.session.flush()
            request.user = AnonymousUser()


def end_logins(people: QuerySet[Person]) -> None:
    people.update(login_epoch=F("login_epoch") + 1)
    credentials.announce_change()


def has_totp(user: User) -> bool:
    return people_with_totp().filter(user=user).exists()


def people_with_totp() -> QuerySet[Person]:
    return Person.objects.filter(user__authenticator__type=Authenticator.Type.TOTP)


def people_with_sso() -> QuerySet[Person]:
    return Person.objects.filter(user__socialaccount__isnull=False)


def sign_in(request: HttpRequest, person: Person) -> None:
    """Sign a person in. The caller must already have verified who they are."""
    auth.login(request, person.user)


@receiver(auth.user_logged_in)
def _stamp(request: HttpRequest, user: User, **_: Any) -> None:
    epochs = Person.objects.filter(user=user).values_list("login_epoch", flat=True)
    request.session[_EPOCH] = epochs.first()
    request.session[_SIGNED_IN_AT] = clock.now().timestamp()
    request.session.clear_expired()  # so that nobody has to schedule `clearsessions`


@receiver(authenticator_added)
def _settle_totp(request: HttpRequest, **_: Any) -> None:
    request.session.pop(OWES_TOTP, None)


@receiver(auth.user_logged_out)
def _close_sockets(request: HttpRequest, **_: Any) -> None:
    request.session.delete()  # Django would do so only after the announcement
    credentials.announce_change()
