"""Emails that carry a link into an account."""

import logging

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.http import HttpRequest
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)


def is_set_up() -> bool:
    return not settings.EMAIL_BACKEND.endswith("dummy.EmailBackend")


def link_to(path: str, request: HttpRequest | None) -> str:
    """Return an absolute URL.

    The configured address comes first, since the sender of a request chooses its Host header.
    """
    if settings.CONFIG.public_url or request is None:
        return settings.CONFIG.public_url + path
    return request.build_absolute_uri(path)


def send(subject: str, template: str, *, to: User, link: str) -> bool:
    """Send an email, and return whether it was sent. A mail server's failure does not raise."""
    if not (to.email and is_set_up() and link.startswith("http")):
        return False
    body = render_to_string(f"account/email/{template}.txt", {"user": to, "link": link})
    try:
        return bool(send_mail(f"[agentconsole] {subject}", body, None, [to.email]))
    except OSError as error:
        logger.warning("An email to %s could not be sent: %s", to.get_username(), error)
        return False
