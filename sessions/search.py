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
    """Those with that id, or with each word in the title, agent, customer or id's start."""
    with suppress(ValueError):
        wanted = UUID(text.strip())
        return sessions.filter(Q(id=wanted) | Q(customer_id=text.strip()))
    for word in storable(text).split()[:_MAX_WORDS]:
        anywhere = [mentions(column, word) for column in _COLUMNS]
        sessions = sessions.filter(Q(*anywhere, _id_starting(word), _connector=Q.OR))
    return sessions


def _id_starting(word: str) -> Q:
    """Pages show only the start of an id."""
    digits = word.lower().replace("-", "")
    if not _START_OF_AN_ID.fullmatch(digits):
        return Q(pk__in=[])
    return Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
