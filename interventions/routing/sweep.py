"""Takes requests back from people who left, and routes waiting ones to people who freed up."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, TextField, Value
from django.db.models.functions import Coalesce, NullIf

from agentconsole.accounts.models import Person, TeamAgent
from agentconsole.accounts.roles import PERMISSIONS, Permission, Role
from agentconsole.audit import chain
from agentconsole.core import clock
from interventions import authority, lookup
from interventions.models import Assignment, Interrupt, Presence
from interventions.models.interrupts import InterruptQuerySet
from interventions.routing import router
from sessions.log.append import Log

# Waiting requests are routed as soon as a person frees up, arrives or gains a skill. This interval
# covers a crash during that pass.
_ROUTE_AGAIN = timedelta(seconds=60)
_CHUNK = 100
# `Session.owning_agent`, for a query of requests.
_OWNER = Coalesce(NullIf("session__root_agent", Value("")), "agent", output_field=TextField())
_DECIDING_ROLES = [role for role, may in PERMISSIONS.items() if Permission.DECIDE in may]


def sweep() -> None:
    lookup.each_locked(_abandoned().only("session_id")[:_CHUNK], _recover)
    if _claim_routing_round():
        lookup.each_locked(_routable(), lambda log, interrupt: router.route(interrupt))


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
    deciders = Person.objects.filter(user__is_active=True, role__in=_DECIDING_ROLES)
    left = Q(assignment=Assignment.ROUTED) & ~Exists(on_duty)
    held = Interrupt.objects.open().filter(assignee__isnull=False).annotate(owner=_OWNER)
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


def _claim_routing_round() -> bool:
    now = clock.now()
    due = Presence.objects.on_duty().filter(route_at__lte=now)
    if not due.exists():
        return False
    with transaction.atomic():
        chain.lock()
        return due.update(route_at=now + _ROUTE_AGAIN) > 0


def _routable() -> Iterator[Interrupt]:
    """Yield the waiting requests that someone could take, the most urgent first.

    The others are skipped, so that they are not locked for nothing.
    """
    waiting = Interrupt.objects.open().filter(storm=None, assignee=None).by_urgency()
    rest, takers = waiting, router.takers()
    while takers and (
        chunk := list(rest.values("id", "rank", "order_at", "stored_terms", owner=_OWNER)[:_CHUNK])
    ):
        # A backlog for a skill or a team that nobody on the queue has is not even loaded.
        likely = [row["id"] for row in chunk if _has_a_taker(row, takers)]
        for interrupt in lookup.with_people(waiting).filter(id__in=likely) if likely else ():
            if any(router.may_take(taker.person, interrupt) for taker in takers):
                yield interrupt
                takers = router.takers()
        rank, at, last = chunk[-1]["rank"], chunk[-1]["order_at"], chunk[-1]["id"]
        later = Q(order_at__gt=at) | Q(order_at=at, id__gt=last)
        rest = waiting.filter(Q(rank__gt=rank) | Q(later, rank=rank))


def _has_a_taker(row: Mapping[str, Any], takers: list[router.Taker]) -> bool:
    skills = row["stored_terms"].get("skills", ())
    in_team = (each.person for each in takers if each.person.works_on(row["owner"]))
    return any(all(authority.has_skill(person, skill) for skill in skills) for person in in_team)
