"""Finds sessions by what a person remembers of them."""

import re
from contextlib import suppress
from uuid import UUID

from django.db.models import Q

from agentconsole.core.fields import mentions, storable
from sessions.models import SessionQuerySet

_COLUMNS = ("title", "agent", "customer_id", "customer_name")
_MAX_WORDS = 8
_START_OF_AN_ID = re.compile(r"[0-9a-f]{6,32}")


def matching(sessions: SessionQuerySet, text: str) -> SessionQuerySet:
    """Filter sessions by search text.

    A whole id matches that session or customer. Otherwise each word must be in the title, the agent
    or the customer, or be the start of the id.
    """
    with suppress(ValueError):
        wanted = UUID(text.strip())
        return sessions.filter(Q(id=wanted) | Q(customer_id=text.strip()))
    for word in storable(text).split()[:_MAX_WORDS]:
        anywhere = [mentions(column, word) for column in _COLUMNS]
        sessions = sessions.filter(Q(*anywhere, _id_starting(word), _connector=Q.OR))
    return sessions


def _id_starting(word: str) -> Q:
    """Match the ids that start with this word, since pages show only the start of an id."""
    digits = word.lower().replace("-", "")
    if not _START_OF_AN_ID.fullmatch(digits):
        return Q(pk__in=[])
    return Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
