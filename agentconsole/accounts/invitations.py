"""Links with which a person chooses a password: their first, or one that they have lost."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse

from agentconsole.accounts import credentials, issued_access, mail, profiles
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Invitation, Person
from agentconsole.accounts.people import find_person
from agentconsole.accounts.roles import Permission, Role
from agentconsole.accounts.tokens import hash_secret
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, NotFound

LIFETIME = timedelta(days=7)

_GONE = "This link has been used, was replaced or has expired. Ask an admin for a new one."


@dataclass(frozen=True)
class Invited:
    link: str
    expires_at: datetime
    emailed: bool


def invite(name: str, *, by: Person | None, request: HttpRequest | None = None) -> Invited:
    """Replace any earlier link, and email the new one if that can be done."""
    if by:
        require(by, Permission.ADMINISTER)
    person = find_person(name)
    if person.role == Role.SERVICE:
        raise Conflict("A service has no password. Give it a token.")
    if not person.user.is_active:
        raise Conflict(f"{person.name} is disabled. Enable them first.")
    secret, expires_at = secrets.token_urlsafe(32), clock.now() + LIFETIME
    with transaction.atomic():
        Invitation.objects.update_or_create(
            person=person, defaults={"hash": hash_secret(secret), "expires_at": expires_at}
        )
        issued_access.record(person, f"A password link was made for the admin {person.name}", by=by)
        record("person.invited", by=by or COMMAND_LINE, subject=person.name)
    link = mail.link_to(reverse("invitation", args=[secret]), request)
    emailed = mail.send("Choose your password", "invitation", to=person.user, link=link)
    return Invited(link, expires_at, emailed)


def invited_person(secret: str) -> Person:
    person = Person.objects.filter(
        invitation__hash=hash_secret(secret), invitation__expires_at__gt=clock.now()
    ).first()
    if person is None:
        raise NotFound(_GONE)
    return person


def accept(secret: str, password: str) -> Person:
    person = invited_person(secret)
    profiles.check_password(password, person.user)
    person.user.set_password(password)
    with transaction.atomic():
        used = Invitation.objects.filter(hash=hash_secret(secret))
        if not ((link := used.first()) and used.delete()[0]):
            raise NotFound(_GONE)
        person.user.save(update_fields=["password"])
        issued_access.restart_wait(person, since=link.expires_at - LIFETIME)
        credentials.announce_change()
        details = {"summary": "By an admin's link"}
        record("person.password_changed", by=person, subject=person.name, details=details)
    return person
