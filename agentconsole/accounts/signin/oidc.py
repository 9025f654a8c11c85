"""Single sign-on: whom the provider's claims name, and what their groups give them."""

import logging
import re
from contextlib import suppress
from itertools import count
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest

from agentconsole.accounts import logins, people, profiles
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.accounts.signin import claims as read
from agentconsole.accounts.signin.refusals import refuse
from agentconsole.accounts.teams.groups import follow_groups
from agentconsole.audit.chain import SYSTEM, record
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.runtime.jsontext import JsonObject

logger = logging.getLogger(__name__)

PROVIDER_ID = "sso"

_ACTOR = "single sign-on"
_NO_ROLE = "None of your groups has a role in this console. Ask an admin for access."
_UNVERIFIED = (
    "Your provider did not say that your email address is verified, so it cannot open an existing "
    "account. Ask an admin to list its domain in AGENTCONSOLE_OIDC_TRUSTED_DOMAINS."
)
_TOO_MANY_GROUPS = (
    "You are in too many groups for your provider to list them. Ask an admin to have it send only "
    "the groups that are assigned to this application."
)


class SocialAccountAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, *args: Any, **kwargs: Any) -> list[SocialApp]:
        oidc = settings.OIDC
        if oidc is None:
            return []
        app = SocialApp(
            provider="openid_connect",
            provider_id=PROVIDER_ID,
            name=oidc.name,
            client_id=oidc.client_id,
            secret=oidc.client_secret.get_secret_value(),
            settings={
                "server_url": oidc.issuer.rstrip("/"),
                "scope": oidc.scopes.replace(",", " ").split(),
                "oauth_pkce_enabled": True,
            },
        )
        return [app]

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        data = sociallogin.account.extra_data
        claims = data.get("id_token", {}) | data.get("userinfo", {})
        sociallogin.state["process"] = "login"  # a link's ?process=connect joins no accounts
        if refusal := _admit(request, sociallogin, claims):
            who = str(claims.get("email") or sociallogin.account.uid)
            raise ImmediateHttpResponse(refuse(request, who, refusal))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> None:
        logger.warning("Single sign-on failed: %s", why.get("exception") or why.get("error"))


@transaction.atomic
def _admit(request: HttpRequest, login: SocialLogin, claims: JsonObject) -> str | None:
    """Find or add the person, and bring them in line with their groups. Return any refusal."""
    provider = settings.OIDC
    assert provider is not None
    groups, email = read.groups(claims, provider), read.email(claims)
    role, is_verified = provider.role_for(groups or ()), read.is_email_verified(claims, provider)
    person = _known_person(login, email)
    if person and not login.is_existing and not is_verified:
        if is_verified is None:  # it is probably them, so a second account would be a duplicate
            return _UNVERIFIED
        person = None
    if person is None and role:
        address = _usable(email) if is_verified else ""
        person = people.add_person(_free_name(claims), role, email=address, by=_ACTOR)
    if person is None:
        return _TOO_MANY_GROUPS if groups is None else _NO_ROLE
    if groups is None:
        if person.left_groups:
            return _TOO_MANY_GROUPS
        logger.warning("The provider left out the groups of %s, who keeps their role.", person.name)
    elif not _follow_groups(person, role, provider.teams_for(groups)):
        return _NO_ROLE
    if not login.is_existing:
        login.connect(request, person.user)
        details = {"summary": f"To {login.account.uid} at the provider"}
        record("person.linked", by=_ACTOR, subject=person.name, details=details)
    return None


def _follow_groups(person: Person, role: str | None, teams: set[str]) -> bool:
    """Give the person their groups' role and teams. Return False if they have lost their role."""
    row = Person.objects.filter(pk=person.pk)
    has_left = person.role_from_groups and not role
    if role:
        with suppress(Conflict):  # the last admin stays one
            people.update_person(person.name, role=role, by=_ACTOR)
    follow_groups(person, teams, by=_ACTOR)
    row.update(role_from_groups=person.role_from_groups or bool(role), left_groups=has_left)
    if has_left:
        logins.end_logins(row)
    return not has_left


def _known_person(login: SocialLogin, email: str) -> Person | None:
    """Find the person for a login, by their linked account or their email address.

    A name proves nothing, since people can often choose theirs.
    """
    humans = Person.objects.exclude(role=Role.SERVICE)
    if login.is_existing:
        return humans.filter(user=login.user).first()
    unlinked = humans.filter(user__socialaccount__isnull=True)
    return unlinked.filter(user__email=email).first() if email else None


def _free_name(claims: JsonObject) -> str:
    wanted = claims.get("preferred_username") or claims.get("email") or ""
    stem = re.sub(r"[^\w.+-]+", "-", User.normalize_username(str(wanted)).partition("@")[0])
    stem = stem.strip(".+-")[:100] or "person"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(
        name
        for name in names
        if name.lower() != SYSTEM and not User.objects.filter(username__iexact=name).exists()
    )


def _usable(email: str) -> str:
    try:
        return "" if User.objects.filter(email=email).exists() else profiles.clean_email(email)
    except Invalid:
        return ""
