"""Detects a burst of requests for one tool, groups them as a storm, and ends it afterwards."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef

from agentconsole.accounts.models import Person, with_team_access
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.visibility import Visibility
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.db import sql
from interventions import announcements, authority
from interventions.models import PRIORITIES, Interrupt, Kind, Notice, Presence, Storm
from interventions.models.interrupts import InterruptQuerySet
from interventions.notices import mailbox
from interventions.routing import router
from sessions.models import Session, in_team_of

DIGEST_DELAY = timedelta(seconds=30)

_BEYOND_THE_RATE = f"""
    SELECT 1 FROM {sql.table(Interrupt)}
    WHERE opened_at > %s AND agent = %s AND tool = %s AND code = %s LIMIT 1 OFFSET %s
"""


def observe(interrupt: Interrupt) -> None:
    """Start or extend a storm if this request is part of a burst.

    Call it with each new request, once it is stored and the audit chain is locked. That lock lets
    the requests of a burst see each other.
    """
    rate, now = interrupt.terms.storm, clock.now()
    window = timedelta(seconds=rate.seconds)
    key = {"agent": interrupt.agent, "tool": interrupt.tool, "code": interrupt.code}
    if not sql.fetch(_BEYOND_THE_RATE, now - window, *key.values(), rate.count):
        return
    recent = Interrupt.objects.filter(opened_at__gt=now - window, **key)
    # Teams can share a sub-agent, and one team's burst must not hold back another's requests.
    own_team = Session.objects.filter(in_team_of(interrupt.session.owning_agent))
    recent = recent.filter(Exists(own_team.filter(pk=OuterRef("session"))))
    if recent[: rate.count + 1].count() <= rate.count:
        return
    latest = {"last_at": now, "quiet_at": now + window}
    first = {"threshold": rate.count, "started_at": now, "digest_at": now + DIGEST_DELAY}
    storm, is_new = Storm.objects.update_or_create(
        **key, ended_at=None, defaults=latest, create_defaults=latest | first
    )
    foldable = recent.open().without_unread_messages().filter(storm=None, escalated_at=None)
    foldable = foldable.exclude(rank=PRIORITIES.index("critical"))
    if interrupt.id in _move(foldable.exclude(kind=Kind.UNKNOWN_OUTCOME), storm):
        interrupt.storm = storm
    if is_new:
        summary = f"More than {rate.count} requests in {rate.seconds} s"
        chain.record(
            "storm.detected",
            by=None,
            subject=storm.tool or storm.code,
            agent=storm.agent,
            tool=storm.tool,
            details={"code": storm.code, "summary": summary},
        )


def sweep() -> None:
    now = clock.now()
    for storm in Storm.objects.filter(ended_at=None):
        if storm.quiet_at <= now and _is_down_to_a_few(storm):
            _end(storm)
        elif storm.digest_at and storm.digest_at <= now:
            _send_digest(storm)


def members(storm: Storm) -> InterruptQuerySet:
    return Interrupt.objects.open().filter(storm__isnull=False, storm=storm)


def closed_members(storm: Storm) -> InterruptQuerySet:
    """Return the requests that were closed while in the storm, the latest first."""
    since_it_began = Interrupt.objects.filter(resolved_at__gte=storm.started_at)  # has an index
    return since_it_began.filter(storm=storm).order_by("-resolved_at", "-id")


def _is_down_to_a_few(storm: Storm) -> bool:
    return members(storm)[: storm.threshold + 1].count() <= storm.threshold


@transaction.atomic
def _end(storm: Storm) -> None:
    """End a storm, and put its few remaining requests back in the queue to be routed."""
    chain.lock()
    quiet = Storm.objects.filter(id=storm.id, ended_at=None, quiet_at__lte=clock.now())
    if not quiet.exists():
        return
    if _move(members(storm), None):
        router.offer_work_to()
    if not members(storm).exists():
        quiet.update(ended_at=clock.now())
    announcements.changed("requests")


@transaction.atomic
def _send_digest(storm: Storm) -> None:
    chain.lock()
    if not Storm.objects.filter(id=storm.id).exclude(digest_at=None).update(digest_at=None):
        return
    audiences: dict[Visibility, list[Person]] = {}
    for person in with_team_access(Person.objects.all()):
        if person.may(Permission.DECIDE):
            audiences.setdefault(person.visibility, []).append(person)
    for people in audiences.values():
        _tell_of(storm, people)


def _tell_of(storm: Storm, people: list[Person]) -> None:
    """Send a storm's digest to the supervisors and to those on duty who could decide it.

    All of `people` have the same visibility.
    """
    visible = members(storm).visible_to(people[0])
    sample = visible.by_urgency().select_related("session").first()
    if sample is None:
        return
    on_duty = set(Presence.objects.on_duty().values_list("person_id", flat=True))
    told = [
        person
        for person in people
        if person.may(Permission.SUPERVISE)
        or (person.id in on_duty and not authority.unfit_assignee(person, sample))
    ]
    text = f"{visible.count()} {storm.tool or storm.code} requests are waiting."
    mailbox.tell(told, Notice.Kind.STORM, storm, f"A storm from {storm.agent}", text)


def _move(interrupts: InterruptQuerySet, storm: Storm | None) -> list[UUID]:
    # Their sessions are not locked here. A request that is being changed may be waiting for the
    # audit chain's lock, which we hold, so skip it to avoid a deadlock.
    free = interrupts.select_for_update(skip_locked=True, no_key=True)
    ids = list(free.values_list("id", flat=True))
    Interrupt.objects.filter(id__in=ids).update(storm=storm, offered_at=clock.now())
    return ids
