"""Emails notices, from a thread of its own: a slow mail server must hold up no deadline."""

import logging
import smtplib
from concurrent.futures import Future
from datetime import timedelta
from itertools import groupby

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connections, transaction
from django.urls import reverse

from agentconsole.core import clock
from agentconsole.core.display.text import spelled
from agentconsole.sdk.loops import in_thread
from interventions.models import Notice

logger = logging.getLogger(__name__)

_SERVED_AT = "http://127.0.0.1:8000"  # where `serve` listens unless told otherwise
_MOST_ATTEMPTS = 8
_MOST_PER_ROUND = 100
_MOST_LISTED = 20

_round: Future[None] | None = None


def sweep() -> None:
    global _round
    if (_round is None or _round.done()) and Notice.objects.owing_email().exists():
        _round = in_thread(_run_round)


def send_due() -> None:
    """A person's due notices share one message. A crash after sending may send it again."""
    for _, own in groupby(_claim(), key=lambda notice: notice.person_id):
        notices = list(own)
        user = notices[0].person.user
        try:
            if user.is_active and user.email:
                connections.close_all()  # hold none while the mail server answers
                _message(notices).send()
        except (smtplib.SMTPException, OSError, ValueError) as error:
            logger.warning("An email to %s was not sent: %r", user.get_username(), error)
        else:
            Notice.objects.filter(id__in=[each.id for each in notices]).update(email_at=None)


def _run_round() -> None:
    try:
        send_due()
    except Exception:
        logger.exception("Emails could not be sent, and will be tried again")
    finally:
        connections.close_all()


@transaction.atomic
def _claim() -> list[Notice]:
    """Each is put off to its next attempt first, so no other worker sends it meanwhile."""
    due = Notice.objects.owing_email().select_related("person__user").order_by("person_id", "id")
    notices = list(due.select_for_update(skip_locked=True, of=["self"])[:_MOST_PER_ROUND])
    for notice in notices:
        retry_at = clock.now() + timedelta(minutes=2 << notice.email_attempts)
        notice.email_attempts += 1
        notice.email_at = retry_at if notice.email_attempts < _MOST_ATTEMPTS else None
    Notice.objects.bulk_update(notices, ["email_at", "email_attempts"])
    return notices


def _message(notices: list[Notice]) -> EmailMessage:
    first, rest = notices[0], len(notices) - _MOST_LISTED
    headline = first.text.partition("\n")[0][:120]
    subject = f"{first.title}: {headline}" if len(notices) == 1 else f"{len(notices)} notices"
    parts = [f"{each.title}\n{each.text}\n{_link(each)}" for each in notices[:_MOST_LISTED]]
    if rest > 0:
        parts.append(f"And {rest} more.")
    parts.append("A link opens the request in the console. It decides nothing.")
    return EmailMessage(
        subject=" ".join(f"[agentconsole] {spelled(subject)}".split()),
        body=spelled("\n\n".join(parts)),
        to=[first.person.user.email],
        headers={"Auto-Submitted": "auto-generated"},
    )


def _link(notice: Notice) -> str:
    if notice.interrupt_id:
        path = reverse("request", args=[notice.interrupt_id])
    else:
        path = reverse("storm", args=[notice.storm_id])
    return f"{settings.CONFIG.public_url or _SERVED_AT}{path}"
