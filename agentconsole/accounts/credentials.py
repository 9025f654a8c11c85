"""The credential that an open websocket was admitted with, and whether it is still valid."""

from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.sessions.models import Session as Login
from django.utils import timezone

from agentconsole.accounts.models import Person, Token, with_team_access
from agentconsole.accounts.visibility import Visibility
from agentconsole.core.realtime import publish

GROUP = "credentials"


@dataclass(frozen=True)
class Credential:
    """Either a token or a login."""

    person: Person
    visibility: Visibility  # as it was at admission
    token_id: int | None = None
    login_key: str | None = None


def announce_change() -> None:
    """Have every process check its open sockets now, rather than at its next round."""
    publish.publish_on_commit(GROUP, {"type": "credentials.changed"})


def holders(credentials: Collection[Credential]) -> dict[Credential, Person]:
    """Return the credentials that are still valid, each with its person as they are now."""
    people = Person.objects.filter(user__is_active=True).in_bulk(
        {each.person.pk for each in credentials}
    )
    with_team_access(people.values())
    tokens = Token.objects.live().filter(pk__in={c.token_id for c in credentials if c.token_id})
    logins = Login.objects.filter(
        pk__in={c.login_key for c in credentials if c.login_key}, expire_date__gt=timezone.now()
    )
    live = {*tokens.values_list("pk", flat=True), *logins.values_list("pk", flat=True)}
    return {
        each: now
        for each in credentials
        if (now := people.get(each.person.pk))
        and (each.token_id or each.login_key) in live
        and (each.token_id or _login_stamp(now) == _login_stamp(each.person))
    }


def _login_stamp(person: Person) -> tuple[int, str]:
    return person.login_epoch, person.user.password
