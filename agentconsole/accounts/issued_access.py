"""Remembers who gave out a token, or a way into an admin's account.

Whoever made a token or a password link may have kept it. A check that needs two different people
asks here who could be acting under a name.
"""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from agentconsole.accounts.models import IssuedAccess, Person, Token
from agentconsole.accounts.roles import Role
from agentconsole.accounts.signals import admin_access_issued
from agentconsole.audit.chain import COMMAND_LINE
from agentconsole.core import clock

# Long enough for the owner to find their password changed, or a colleague to notice a new admin.
WAITING_TIME = timedelta(hours=24)


def record(
    person: Person, what: str, *, by: Person | str | None, token: Token | None = None
) -> None:
    """Note that `by` could now act as this person. `what` says how, for a notice.

    A `by` of None means the command line. Single sign-on is nobody's doing, and is not noted.
    """
    if isinstance(by, str) or not (token or person.role == Role.ADMIN):
        return
    issuers = {by.name if by else COMMAND_LINE: clock.now()}
    for row in _of_token(by) if by else ():
        issuers[row.by] = row.at if row.by == COMMAND_LINE else clock.now()
    issuers.pop(person.name, None)
    IssuedAccess.objects.bulk_create(
        IssuedAccess(person=person, token=token, by=name, at=at) for name, at in issuers.items()
    )
    if person.role == Role.ADMIN and by != person:
        admin_access_issued.send(Person, what=what, by=by)


def restart_wait(person: Person, since: datetime) -> None:
    """Count the waiting time from now, because the link that was made at `since` has been used."""
    rows = IssuedAccess.objects.filter(person=person, token=None, at__gte=since)
    rows.update(at=clock.now())


def others_behind(person: Person, since: datetime) -> set[str]:
    """Return who else could be making this person's request. It may include `COMMAND_LINE`.

    A token always counts for the person who made it. What was done to an account, and a token
    from the command line, count only if they came after `since`.
    """
    by_token = _of_token(person).exclude(Q(by=COMMAND_LINE) & Q(at__lt=since))
    found = {person.name, *by_token.values_list("by", flat=True)}
    recent = IssuedAccess.objects.filter(token=None, at__gte=max(since, clock.now() - WAITING_TIME))
    issued = list(recent.values_list("person__user__username", "by"))
    while more := {by for name, by in issued if name in found} - found:
        found |= more
    return found - {person.name}


def _of_token(person: Person) -> QuerySet[IssuedAccess]:
    if person.acting_token_id is None:
        return IssuedAccess.objects.none()
    return IssuedAccess.objects.filter(token_id=person.acting_token_id)
