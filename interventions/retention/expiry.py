"""Deletes finished sessions once they have been quiet for the time that an admin set."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.template.defaultfilters import pluralize

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.audit.erasure import EXPIRED, erase_details
from agentconsole.core import clock
from agentconsole.core.problems import Invalid
from interventions.models import Interrupt
from interventions.retention.models import LegalHold, Schedule
from sessions.models import Session, Status

MAX_DAYS = 36_500

_SWEEP_INTERVAL = timedelta(minutes=10)
_BATCH = 50  # decisions wait while a batch is deleted


def get_schedule(*, by: Person) -> Schedule:
    require(by, Permission.READ_SETTINGS)
    return Schedule.current()


@transaction.atomic
def set_schedule(days: int | None, *, includes_audit: bool = False, by: Person) -> Schedule:
    require(by, Permission.ADMINISTER)
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Invalid.field("days", f"Use a number from 1 to {MAX_DAYS:,}, or none for ever.")
    chain.lock()
    old = Schedule.current()
    new = Schedule(pk=1, days=days, includes_audit=includes_audit)
    before, after = old.values, new.values
    if before != after:
        new.save()
        subject = (
            f"Keep finished sessions for {f'{days:,} day{pluralize(days)}' if days else 'ever'}"
        )
        details = {"before": before, "after": after}
        chain.record("retention.changed", by=by, subject=subject, details=details)
    return new


def count_expired(days: int) -> int:
    """Count the conversations that a schedule of this many days would delete now."""
    return _expired(clock.now() - timedelta(days)).count()


def sweep() -> None:
    """Delete one batch of expired sessions, if a sweep is due.

    Only one process does so at a time. After a full batch, the next sweep is due at once.
    """
    now = clock.now()
    due = Schedule.objects.filter(days__isnull=False, due_at__lte=now)
    schedule = due.first()
    if schedule and due.update(due_at=now + _SWEEP_INTERVAL) and _expire_batch(schedule) == _BATCH:
        Schedule.objects.update(due_at=now)


def _expire_batch(schedule: Schedule) -> int:
    expired = _expired(clock.now() - timedelta(schedule.days or MAX_DAYS))
    candidates = list(expired.values_list("id", flat=True)[:_BATCH])
    if not candidates:
        return 0
    with transaction.atomic():
        free = Session.objects.filter(id__in=candidates).select_for_update(skip_locked=True)
        locked = list(free.values_list("id", flat=True))
        chain.lock()
        # A message, a legal hold or a new schedule may have come before the locks.
        current = Schedule.current()
        still_expired = list(expired.filter(id__in=locked).values_list("id", flat=True))
        if still_expired and current.days == schedule.days:
            _delete(still_expired, current)
    return len(candidates)


def _delete(roots: list[UUID], schedule: Schedule) -> None:
    family = Session.objects.filter(Q(id__in=roots) | Q(root_id__in=roots))
    ids = list(family.values_list("id", flat=True))
    erase_details(
        Q(entry__session_id__in=ids if schedule.includes_audit else []),
        EXPIRED,
        by=None,
        subject=f"{len(ids)} finished session{pluralize(len(ids))}",
        details={"summary": f"Quiet for {schedule.days} days", "sessions": list(map(str, ids))},
    )
    Session.objects.filter(id__in=roots).delete()


def _expired(cutoff: datetime) -> QuerySet[Session]:
    """Return the root sessions that have expired.

    A session is deleted together with its sub-agents, so any of them that is in use keeps them all.
    """
    in_use = (
        Q(status__in=[Status.RUNNING, Status.WAITING])
        | Q(updated_at__gt=cutoff)
        | Q(due_at__isnull=False)
        | Q(lease_until__gt=clock.now())
        | Q(Exists(Interrupt.objects.open().filter(session=OuterRef("pk"))))
        | Q(Exists(LegalHold.objects.filter(session=OuterRef("pk"))))
        | Q(Exists(LegalHold.objects.filter(session=None, customer_id=OuterRef("customer_id"))))
    )
    kept_by_a_child = Session.objects.filter(in_use, root_id__isnull=False).values("root_id")
    roots = Session.objects.filter(parent=None, created_at__lte=cutoff)
    return roots.exclude(in_use).exclude(id__in=kept_by_a_child)
