"""Signs and checks tokens for one session.

A token acts for the account that minted it, for as long as that account has the permission.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.core import signing

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Unauthenticated
from sessions.actions import get_session
from sessions.models import Mode, Session


@dataclass(frozen=True)
class CustomerToken:
    """What a valid token stands for."""

    session: Session
    minted_by: Person
    expires_at: datetime


def mint(session_id: UUID, *, by: Person, seconds: int) -> tuple[str, datetime]:
    require(by, Permission.START_SESSIONS)
    session = get_session(session_id, by)
    if session.mode != Mode.LIVE or session.parent_id:
        raise Conflict("No customer talks to a rehearsal, a sub-agent or an outside agent here.")
    expires_at = (clock.now() + timedelta(seconds=seconds)).replace(microsecond=0)
    return _signer().sign_object([session.id.hex, by.pk, expires_at.timestamp()]), expires_at


def admit(token: str) -> CustomerToken:
    try:
        session_id, person_id, expiry = _signer().unsign_object(token)
    except (signing.BadSignature, UnicodeError):
        raise Unauthenticated("This is not a customer's token.") from None
    expires_at = datetime.fromtimestamp(expiry, UTC)
    if expires_at <= clock.now():
        raise Unauthenticated("The token has expired. Ask your backend for a new one.")
    person = Person.objects.filter(pk=person_id).first()
    if person is None or not person.may(Permission.START_SESSIONS):
        raise Unauthenticated("The account that minted this token may no longer do so.")
    return CustomerToken(get_session(UUID(session_id), person), person, expires_at)


def _signer() -> signing.Signer:
    # A browser passes the token as a websocket subprotocol, which may not hold a colon.
    return signing.Signer(salt="agentconsole.customer", sep=".")
