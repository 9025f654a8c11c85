"""Takes requests back from people who left, and routes waiting ones to people who freed up."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from agentconsole.accounts.models import Person, TeamAgent
from agentconsole.accounts.roles import DECIDING_ROLES, Role
from interventions import authority, lookup
from interventions.models import Assignment, Interrupt, Presence
from interventions.models.interrupts import InterruptQuerySet
from interventions.routing import router, search
from sessions.log.append import Log

_MAX_PER_SWEEP = 100


def sweep(person_id: int | None = None) -> None:
    """Do the routing that is due for one person, or for everyone."""
    abandoned = _abandoned().filter(assignee_id=person_id) if person_id else _abandoned()
    lookup.each_locked(abandoned.only("session_id")[:_MAX_PER_SWEEP], _recover)
    search.run_due(person_id)


def person_changed(person: Person, **signal: Any) -> None:
    """After the commit, take back the requests that this person may no longer decide.

    It must wait, since the sender may hold the audit chain's lock, and sessions are locked before
    that.
    """
    transaction.on_commit(lambda: _review(person.id), robust=True)


def teams_changed(**signal: Any) -> None:
    """After the commit, take requests back from people who may no longer see them."""
    transaction.on_commit(_review_teams, robust=True)


def _review_teams() -> None:
    lookup.each_locked(_abandoned().only("session_id"), _recover)
    with transaction.atomic():
        router.offer_work_to()


def _review(person_id: int) -> None:
    held = Interrupt.objects.open().filter(assignee__isnull=False, assignee_id=person_id)
    lookup.each_locked(held.only("session_id"), _recover)
    with transaction.atomic():
        router.offer_work_to(person_id)


def _abandoned() -> InterruptQuerySet:
    on_duty = Presence.objects.on_duty().filter(person_id=OuterRef("assignee_id"))
    deciders = Person.objects.filter(user__is_active=True, role__in=DECIDING_ROLES)
    left = Q(assignment=Assignment.ROUTED) & ~Exists(on_duty)
    held = Interrupt.objects.open().filter(assignee__isnull=False).annotate(owner=search.OWNER)
    return held.filter(left | ~Q(assignee__in=deciders) | _held_outside_its_team())


def _held_outside_its_team() -> Q:
    """Return the condition that a request's assignee is not on its team, and is no admin."""
    team_agent = TeamAgent.objects.filter(name=OuterRef("owner"))
    is_member = Exists(team_agent.filter(team__members=OuterRef("assignee")))
    return Q(Exists(team_agent), ~is_member, ~Q(assignee__role=Role.ADMIN))


def _recover(log: Log, interrupt: Interrupt) -> None:
    person = interrupt.assignee
    if person is None:
        return
    reason = authority.unfit_assignee(person, interrupt)
    routed = interrupt.assignment == Assignment.ROUTED
    if not reason and routed and not Presence.objects.on_duty().filter(person=person).exists():
        reason = f"{person.name} has left the queue."
    if reason:
        router.give_back(interrupt, summary=reason)
