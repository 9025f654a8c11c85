"""API tokens."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from agentconsole.accounts import credentials, issued_access
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Token
from agentconsole.accounts.roles import Permission
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Invalid, NotFound

_PREFIX = "ac_"
_LONGEST_LABEL = 100
_LAST_USE_PRECISION = timedelta(minutes=5)


def hash_secret(secret: str) -> str:
    """Hash a random secret. With 256 bits it needs no slow hash, so never pass a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def list_tokens(*, by: Person) -> QuerySet[Token]:
    require(by, Permission.READ_SETTINGS)
    return Token.objects.select_related("person__user").order_by("-pk")


def create_token(
    person: Person, *, label: str = "", expires_at: datetime | None = None, by: Person | None = None
) -> str:
    """Create a token and return its secret, which nobody can see again.

    A `by` of None means the command line.
    """
    if by:
        require(by, Permission.ADMINISTER)
    if not person.user.is_active:
        raise Conflict(f"{person.name} is disabled. Enable them first.")
    if expires_at and expires_at <= clock.now():
        raise Invalid.field("expires_at", "This is in the past.")
    if len(label := label.strip()) > _LONGEST_LABEL:
        raise Invalid.field("label", f"Use at most {_LONGEST_LABEL} characters.")
    secret = _PREFIX + secrets.token_urlsafe(32)
    with transaction.atomic():
        token = Token.objects.create(
            person=person,
            label=label,
            prefix=secret[:9],
            hash=hash_secret(secret),
            expires_at=expires_at,
        )
        issued_access.record(
            person, f"A token was made for the admin {person.name}", by=by, token=token
        )
        _record("token.created", token, by)
    return secret


@transaction.atomic
def revoke_token(token_id: int, *, by: Person | None) -> Token:
    if by:
        require(by, Permission.ADMINISTER)
    token = Token.objects.select_for_update().filter(pk=token_id).first()
    if token is None:
        raise NotFound(f"There is no token {token_id}.")
    if token.revoked_at is None:
        token.revoked_at = clock.now()
        token.save(update_fields=["revoked_at"])
        credentials.announce_change()
        _record("token.revoked", token, by)
    return token


def authenticate(token: str) -> Person | None:
    found = find_token(token)
    return found.person if found else None


def find_token(secret: str) -> Token | None:
    """Return the active token with this secret.

    This takes one query, and a write every few minutes to record the use.
    """
    found = Token.objects.select_related("person__user").filter(hash=hash_secret(secret.strip()))
    token = next(iter(found), None)
    if token is None or token.status != "active" or not token.person.user.is_active:
        return None
    now = clock.now()
    if token.last_used_at is None or now - token.last_used_at > _LAST_USE_PRECISION:
        Token.objects.filter(pk=token.pk, last_used_at=token.last_used_at).update(last_used_at=now)
    token.person.acting_token_id = token.pk
    return token


def _record(action: str, token: Token, by: Person | None) -> None:
    record(
        action,
        by=by or COMMAND_LINE,
        subject=f"Token {token.prefix}… of {token.person.name}",
        details={
            "summary": token.label,
            "person": token.person.name,
            "expires_at": token.expires_at and token.expires_at.isoformat(),
        },
    )
