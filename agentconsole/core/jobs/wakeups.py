"""Tells the dispatchers that a job is due. If that is lost, they still poll once a second."""

from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import transaction

from agentconsole.core.realtime import publish, subscribe

_GROUP = "jobs"
_QUIET_SECONDS = 3600

# One for each job runner in this process. It takes the name of a kind, and must not block.
local_runners: list[Callable[[str], None]] = []


def wake_on_commit(kind_name: str) -> None:
    transaction.on_commit(partial(_wake, kind_name))


async def listen(wake: Callable[[str], None]) -> None:
    """Pass on the wake-ups that processes without a job runner send over Redis."""
    with subscribe.listen(_GROUP) as published:
        while True:
            for message in await published.take(_QUIET_SECONDS):
                wake(message["kind"])


def _wake(kind_name: str) -> None:
    for wake in local_runners:
        wake(kind_name)
    if not local_runners and settings.CONFIG.redis_url:
        publish.publish(_GROUP, {"type": "job.due", "kind": kind_name})
