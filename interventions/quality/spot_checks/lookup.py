"""Finds spot checks for a person, and says who may give a verdict on one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import UUID

from django.db.models import Q

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import NotFound
from interventions.quality.models import SpotCheck, SpotCheckQuerySet
from sessions.actions import record_view
from sessions.log.append import locked_log

CheckId = UUID | str
Status = Literal["open", "checked", "right", "wrong"]
STATUSES: dict[Status, Q] = {
    "open": Q(verdict=""),
    "checked": ~Q(verdict=""),
    "right": Q(verdict="right"),
    "wrong": Q(verdict="wrong"),
}


def listed(by: Person) -> SpotCheckQuerySet:
    """Return every spot check in the work that this person may see."""
    require(by, Permission.READ_INSIGHTS)
    return _with_people(SpotCheck.objects.visible_to(by))


def readable(by: Person) -> SpotCheckQuerySet:
    """Return what `listed` does, or for an operator their flags and the verdicts on their work."""
    if by.may(Permission.READ_INSIGHTS):
        return listed(by)
    require(by, Permission.DECIDE)
    judged = SpotCheck.objects.checked().filter(deciders=by).values("id")
    return _with_people(
        SpotCheck.objects.visible_to(by).filter(Q(flagged_by=by) | Q(id__in=judged))
    )


def get_check(check_id: CheckId, by: Person) -> SpotCheck:
    among = readable(by)
    try:
        (found,) = among.filter(id=UUID(str(check_id)))
    except ValueError:
        raise NotFound(f"There is no spot check {str(check_id)[:40]!r}.") from None
    return found


def view_check(check_id: CheckId, by: Person) -> SpotCheck:
    """Find a spot check that is about to be shown, and record that as a view of its session."""
    check = get_check(check_id, by)
    record_view(check.call.session, by)
    return check


@contextmanager
def locked(check_id: CheckId, by: Person) -> Iterator[SpotCheck]:
    """Read a spot check afresh under its session's lock, for one transaction."""
    with locked_log(get_check(check_id, by).call.session_id):
        yield get_check(check_id, by)


def objection(person: Person, check: SpotCheck) -> str | None:
    """Return why this person may not give or withdraw a verdict, or None if they may."""
    if not person.may(Permission.SUPERVISE):
        return "Only a supervisor or an admin gives a verdict."
    if person in check.deciders.all():
        return f"{person.name} had a part in letting this call run, so someone else must check it."
    return None


def _with_people(checks: SpotCheckQuerySet) -> SpotCheckQuerySet:
    related = ("call__session", "flagged_by__user", "checked_by__user", "viewer__user")
    found = checks.select_related(*related).prefetch_related("deciders")
    return found.defer("call__session__checkpoint")
