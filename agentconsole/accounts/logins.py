"""Who is behind a login cookie."""

from typing import Any

from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.backends.base import SessionBase
from django.dispatch import receiver
from django.http import HttpRequest

from agentconsole.accounts import credentials
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role

EPOCH = "console_login_epoch"
OWES_TOTP = "console_owes_totp"


def signed_in(request: HttpRequest) -> Person | None:
    """Nobody, while the login still has to set up the authenticator app that is required."""
    person = holder_of(request)
    return None if person is None or owes_totp(request.session) else person


def holder_of(request: HttpRequest) -> Person | None:
    if not hasattr(request, "user") or not request.user.is_authenticated:
        return None
    person: Person | None = getattr(request.user, "console_person", None)
    if person is None or person.role == Role.SERVICE:
        return None
    return person if request.session.get(EPOCH) == person.login_epoch else None


def owes_totp(session: SessionBase) -> bool:
    return bool(session.get(OWES_TOTP))


def sign_in(request: HttpRequest, person: Person) -> None:
    """For a caller that has itself made sure of who this is."""
    auth.login(request, person.user)


@receiver(auth.user_logged_in)
def _stamp(request: HttpRequest, user: User, **_: Any) -> None:
    epochs = Person.objects.filter(user=user).values_list("login_epoch", flat=True)
    request.session[EPOCH] = epochs.first()


@receiver(auth.user_logged_out)
def _close_sockets(request: HttpRequest, **_: Any) -> None:
    request.session.delete()  # Django would do so only after the announcement
    credentials.announce_change()
