"""Searches the waiting requests for work for a person who has arrived, freed up or changed.

Each person's search remembers what it has passed over, so a backlog that they may not decide is
read once, and not each time they free up. A sweep does a bounded amount of searching, and the next
one carries on.
"""

import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, TextField, Value
from django.db.models.functions import Coalesce, NullIf
from pydantic import BaseModel

from agentconsole.accounts.models import Person
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.runtime import jsontext
from interventions import authority, lookup
from interventions.models import Interrupt, Presence
from interventions.models.interrupts import InterruptQuerySet
from interventions.routing import router

# `Session.owning_agent`, for a query of requests.
OWNER = Coalesce(NullIf("session__root_agent", Value("")), "agent", output_field=TextField())

_MAX_PEOPLE = 50  # in one sweep
_MAX_CHECKS = 500  # of one request for one person, in one sweep
_CHUNK = 100
_REST_SECONDS = 0.02  # after each unfinished search, so that turns get most of the processor
_SKIPS_PER_CHECK = 10  # a request for another skill or team is skipped without being loaded
_RETRY = timedelta(seconds=60)  # after a crash, or for a condition that reads the time
_MARGIN = timedelta(seconds=10)  # for a late commit, and for hosts whose clocks differ

Position = tuple[int, datetime, UUID]  # in the order of `by_urgency`


class Searched(BaseModel):
    """A person may take no request that was offered before `at`, up to a place in the queue."""

    profile: str  # a digest of what decides which requests they may take
    at: datetime
    through: Position | None  # None for the whole queue
    expires_at: datetime | None = None  # set if a condition that barred them reads the time

    def holds_for(self, profile: str, now: datetime) -> bool:
        return self.profile == profile and (self.expires_at is None or self.expires_at > now)

    def rest(self) -> Q:
        offered_since = Q(offered_at__gte=self.at)
        return offered_since | _after(self.through) if self.through else offered_since

    def reaches_past(self, position: Position) -> bool:
        return self.through is None or self.through > position


def run_due(person_id: int | None = None) -> None:
    """Search for the people who are due, or just for this one."""
    now = clock.now()
    due = Presence.objects.on_duty().filter(route_at__lte=now).order_by("route_at")
    due = due.filter(person_id=person_id) if person_id else due
    if not due.exists():
        return
    with transaction.atomic():
        chain.lock()
        ids = list(due.values_list("person_id", flat=True)[:_MAX_PEOPLE])
        Presence.objects.filter(person_id__in=ids).update(route_at=now + _RETRY)
    # A person who is offered work meanwhile is due again, and keeps their earlier `searched`.
    claimed = Presence.objects.filter(route_at=now + _RETRY)
    takers = router.takers(ids)
    loaded: dict[UUID, Interrupt] = {}  # people who arrive together search the same requests
    for taker in takers:
        if outcome := _Search(taker, now, loaded).run(_MAX_CHECKS // len(takers)):
            searched, route_at = outcome
            stored = searched.model_dump(mode="json")
            claimed.filter(person=taker.person).update(searched=stored, route_at=route_at)
            if route_at == now and not person_id:
                time.sleep(_REST_SECONDS)
    if full := set(ids) - {taker.person.id for taker in takers}:
        with transaction.atomic():
            chain.lock()
            claimed.filter(person_id__in=full).update(route_at=None)


class _Search:
    def __init__(self, taker: router.Taker, now: datetime, loaded: dict[UUID, Interrupt]) -> None:
        self._person, self._now, self._loaded = taker.person, now, loaded
        self._profile, stored = _profile(taker.person), taker.presence.searched
        earlier = Searched.model_validate(stored) if stored else None
        if earlier and not earlier.holds_for(self._profile, now):
            earlier = None
        self._earlier = earlier
        self._expires_at = earlier.expires_at if earlier else None
        self._has_failed = False

    def run(self, checks: int) -> tuple[Searched, datetime | None] | None:
        """Route what this person can take, the most urgent first.

        Return what has been searched and when to go on, or None if routing a request failed.
        """
        outcome = self._search(checks)
        return None if self._has_failed else outcome

    def _search(self, checks: int) -> tuple[Searched, datetime | None]:
        rest = unseen = _waiting().filter(self._earlier.rest() if self._earlier else Q())
        while True:
            size = min(_CHUNK, checks)
            rows = list(rest.values("id", "rank", "order_at", "stored_terms", owner=OWNER)[:size])
            likely = [row["id"] for row in rows if _is_likely(row, self._person)]
            for interrupt in self._load(likely):
                if self._offer(interrupt) and not router.takers([self._person.id]):
                    return self._stopped_at((interrupt.rank, interrupt.order_at, interrupt.id))
            if len(rows) < size:
                return self._through(None), self._expires_at
            last = rows[-1]["rank"], rows[-1]["order_at"], rows[-1]["id"]
            checks -= max(len(likely), size // _SKIPS_PER_CHECK, 1)
            if checks <= 0:
                if self._expires_at:  # otherwise a long search would keep starting again
                    self._expires_at = self._now + _RETRY
                return self._through(last), self._now
            rest = unseen.filter(_after(last))

    def _load(self, ids: list[UUID]) -> list[Interrupt]:
        """Return these requests in order. A copy may be old, so routing reads it again."""
        if missing := [each for each in ids if each not in self._loaded]:
            self._loaded |= lookup.with_people(_waiting()).in_bulk(missing)
        return [self._loaded[each] for each in ids if each in self._loaded]

    def _offer(self, interrupt: Interrupt) -> bool:
        """Route a request if this person may take it. It may go to someone who is less loaded."""
        if not router.may_take(self._person, interrupt):
            if interrupt.terms.depend_on_the_time:
                self._expires_at = self._expires_at or self._now + _RETRY
            return False
        tried: list[Person | None] = []
        lookup.each_locked([interrupt], lambda log, fresh: tried.append(router.route(fresh)))
        self._has_failed |= not tried and _waiting().filter(id=interrupt.id).exists()
        return True

    def _stopped_at(self, position: Position) -> tuple[Searched, None]:
        """The person is full. If that came early, an earlier search knows more than this one."""
        if self._earlier and self._earlier.reaches_past(position):
            return self._earlier, None
        return self._through(position), None

    def _through(self, position: Position | None) -> Searched:
        at = self._now - _MARGIN
        return Searched(profile=self._profile, at=at, through=position, expires_at=self._expires_at)


def _profile(person: Person) -> str:
    access = person.team_access
    teams = [sorted(access.team_ids), sorted(access.other_agents)]
    own = [person.name, person.user.is_active, person.role, person.skills, person.attributes]
    return jsontext.digest([*own, *teams])


def _waiting() -> InterruptQuerySet:
    return Interrupt.objects.open().filter(storm=None, assignee=None).by_urgency()


def _after(position: Position) -> Q:
    rank, at, last = position
    return Q(rank__gt=rank) | Q(Q(order_at__gt=at) | Q(order_at=at, id__gt=last), rank=rank)


def _is_likely(row: Mapping[str, Any], person: Person) -> bool:
    skills = row["stored_terms"].get("skills", ())
    has_skills = all(authority.has_skill(person, skill) for skill in skills)
    return has_skills and person.works_on(row["owner"])
