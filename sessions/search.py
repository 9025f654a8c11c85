"""Finds sessions by what a person remembers of them."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q

from agentconsole.core.fields import mentions, storable
from sessions.models import SessionQuerySet

_COLUMNS = ("title", "agent", "customer_id", "customer_name")
_MOST_WORDS = 8


def matching(sessions: SessionQuerySet, text: str) -> SessionQuerySet:
    """Those with that id, or with each word in the title, the agent's name or the customer."""
    with suppress(ValueError):
        wanted = UUID(text.strip())
        return sessions.filter(Q(id=wanted) | Q(customer_id=text.strip()))
    for word in storable(text).split()[:_MOST_WORDS]:
        anywhere = [mentions(column, word) for column in _COLUMNS]
        sessions = sessions.filter(Q(*anywhere, _connector=Q.OR))
    return sessions
