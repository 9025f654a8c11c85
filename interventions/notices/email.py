"""Emails notices as background jobs. A person's notices that are due together share one email."""

import logging
import smtplib
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage

from agentconsole.accounts.models import Person
from agentconsole.core import clock, jobs
from agentconsole.core.display.text import spelled
from agentconsole.core.jobs import Job
from agentconsole.runtime.backoff import Backoff
from interventions.models import Notice

logger = logging.getLogger(__name__)

_SERVED_AT = "http://127.0.0.1:8000"  # where `serve` listens unless told otherwise
_MAX_PER_EMAIL = 100
_MAX_LISTED = 20


def enqueue(notices: Iterable[Notice], session_id: UUID | None) -> None:
    """Have stored notices emailed at the next full second, so that a burst makes one email."""
    due_at = clock.now().replace(microsecond=0) + timedelta(seconds=1)
    emails = (
        Job(key=str(each.id), lane=str(each.person_id), session_id=session_id, due_at=due_at)
        for each in notices
        if each.person.user.email
    )
    jobs.enqueue(EMAIL, *emails)


def cancel(notice_ids: Iterable[int]) -> None:
    jobs.cancel(EMAIL, *map(str, notice_ids))


def _send(job: Job) -> None:
    """Send this notice with the person's other due ones. A crash just after may repeat it."""
    batch = [job, *jobs.claim(EMAIL, job.lane, _MAX_PER_EMAIL - 1)]
    notices = _sendable(int(job.lane), [each.key for each in batch])
    try:
        if notices:
            with jobs.without_database(job):
                _message(notices).send()
    except (smtplib.SMTPException, OSError, ValueError) as error:
        logger.warning("An email to %s was not sent: %r", notices[0].person.name, error)
        for each in batch:
            jobs.retry(each)
    else:
        for each in batch:
            jobs.finish(each)


def _sendable(person_id: int, notice_ids: list[str]) -> list[Notice]:
    """A retry can come hours later, so check again who the person is and what they may see."""
    person = Person.objects.filter(id=person_id, user__is_active=True).first()
    if person is None or not person.user.email:
        return []
    visible = Notice.objects.visible_to(person).filter(id__in=notice_ids)
    return list(visible.select_related("person__user").order_by("id"))


def _message(notices: list[Notice]) -> EmailMessage:
    first, rest = notices[0], len(notices) - _MAX_LISTED
    headline = first.text.partition("\n")[0][:120]
    subject = f"{first.title}: {headline}" if len(notices) == 1 else f"{len(notices)} notices"
    parts = [f"{each.title}\n{each.text}\n{_link(each)}" for each in notices[:_MAX_LISTED]]
    if rest > 0:
        parts.append(f"And {rest} more.")
    parts.append("A link opens the console. It decides nothing.")
    return EmailMessage(
        subject=" ".join(f"[agentconsole] {spelled(subject)}".split()),
        body=spelled("\n\n".join(parts)),
        to=[first.person.user.email],
        headers={"Auto-Submitted": "auto-generated"},
    )


def _link(notice: Notice) -> str:
    return f"{settings.CONFIG.public_url or _SERVED_AT}{notice.path}"


EMAIL = jobs.JobKind(
    "email",
    _send,
    max_attempts=8,
    backoff=Backoff.doubling(120),
    lease=timedelta(minutes=2),
)
