"""Single sign-on: whom the provider's claims name, and which role their groups give them."""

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
from agentconsole.accounts.signin.refusals import refuse
from agentconsole.audit.chain import SYSTEM, record
from agentconsole.core.problems import Conflict, Invalid
from agentconsole.runtime.jsontext import JsonObject

logger = logging.getLogger(__name__)

PROVIDER_ID = "sso"

_ACTOR = "single sign-on"
_NO_ROLE = "None of your groups has a role in this console. Ask an admin for access."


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
        if not _admit(request, sociallogin, claims):
            who = str(claims.get("email") or sociallogin.account.uid)
            raise ImmediateHttpResponse(refuse(request, who, _NO_ROLE))

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> None:
        logger.warning("Single sign-on failed: %s", why.get("exception") or why.get("error"))


@transaction.atomic
def _admit(request: HttpRequest, login: SocialLogin, claims: JsonObject) -> bool:
    role = settings.OIDC.role_for(_groups(claims)) if settings.OIDC else None
    email = next((each.email for each in login.email_addresses if each.verified), "").lower()
    person = _known_person(login, email)
    if person is None and role:
        person = people.add_person(_free_name(claims), role, email=_usable(email), by=_ACTOR)
    if person is None:
        return False
    if role:
        Person.objects.filter(pk=person.pk).update(role_from_groups=True)
        with suppress(Conflict):  # the last admin stays one
            people.update_person(person.name, role=role, by=_ACTOR)
    elif person.role_from_groups:
        logins.end_logins(Person.objects.filter(pk=person.pk))
        return False
    if not login.is_existing:
        login.connect(request, person.user)
        details = {"summary": f"To {login.account.uid} at the provider"}
        record("person.linked", by=_ACTOR, subject=person.name, details=details)
    return True


def _known_person(login: SocialLogin, verified_email: str) -> Person | None:
    """Find the person for a login, by their linked account or their verified email address.

    A name proves nothing, since people can often choose theirs.
    """
    humans = Person.objects.exclude(role=Role.SERVICE)
    if login.is_existing:
        return humans.filter(user=login.user).first()
    unlinked = humans.filter(user__socialaccount__isnull=True)
    return unlinked.filter(user__email=verified_email).first() if verified_email else None


def _groups(claims: JsonObject) -> list[str]:
    """Return the groups in the claims.

    The claim's name may itself have dots, or be a path such as `realm_access.roles`.
    """
    name = settings.OIDC.groups_claim if settings.OIDC else ""
    found: Any = claims.get(name)
    if found is None:
        found = claims
        for step in name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
    listed = found if isinstance(found, list) else [found]
    return [group for group in listed if isinstance(group, str)]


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
