"""Tells a runner that a session has work. If that message is lost, the sweeper finds it."""

from collections.abc import Callable
from uuid import UUID

from django.db import transaction

from agentconsole.core import clock
from sessions.models import Session

_send: Callable[[UUID], None] | None = None


def send_with(send: Callable[[UUID], None] | None) -> None:
    """Choose this process's way to reach a runner. `send` must not block or raise."""
    global _send
    _send = send


def wake_on_commit(session_id: UUID) -> None:
    if send := _send:
        transaction.on_commit(lambda: send(session_id))


def release_holds(**only: object) -> None:
    """Have the sweeper ask the gate again about every held session. Call it after a commit."""
    with transaction.atomic():
        held = Session.objects.filter(due_at__gt=clock.now(), **only).exclude(held_for="")
        # A locked session is in a tick, which asks the gate anyway, or with the search's indexer,
        # which calls this itself.
        free = list(held.select_for_update(skip_locked=True).values_list("id", flat=True))
        Session.objects.filter(id__in=free).update(due_at=clock.now())
