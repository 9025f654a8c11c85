"""Filters sessions by what a person remembers of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from agentconsole.accounts.models import Person
from agentconsole.core.fields import mentions, storable
from agentconsole.core.problems import Invalid
from agentconsole.core.search import words
from agentconsole.core.search.index import MAX_CANDIDATES
from sessions.models import SearchLine, Session, SessionQuerySet
from sessions.search import indexing

_COLUMNS = ("title", "agent", "customer_id", "customer_name")
_START_OF_AN_ID = re.compile(r"[0-9a-f]{6,32}")


@dataclass(frozen=True, kw_only=True)
class Filters:
    """The filters of the list of sessions. An empty value filters nothing."""

    q: str = ""
    agent: str = ""
    status: str = ""
    customer: str = ""  # an id
    since: datetime | None = None  # when it started
    until: datetime | None = None  # not included
    metadata: Sequence[str] = ()  # each is `key=value`
    on_hold: bool | None = None
    taken_over: bool | None = None


def find_sessions(filters: Filters, *, by: Person) -> SessionQuerySet:
    exact = {
        "agent": filters.agent,
        "status": storable(filters.status),
        "customer_id": filters.customer,
        "created_at__gte": filters.since,
        "created_at__lt": filters.until,
    }
    found = Session.objects.visible_to(by).without_rehearsals()
    found = found.filter(**{name: value for name, value in exact.items() if value})
    for column, wanted in (("held_for", filters.on_hold), ("taken_over_by", filters.taken_over)):
        if wanted is not None:
            found = found.filter(~Q((column, "")) if wanted else Q((column, "")))
    return matching(found, filters.q, [metadata_pair(each) for each in filters.metadata])


def matching(sessions: SessionQuerySet, search: str, pairs: Sequence[str] = ()) -> SessionQuerySet:
    """Keep the sessions that have every word of a search, and every pair of metadata.

    A word may be in a line, the title, the agent or the customer, or be the start of the id.
    """
    wanted = words_of(search)
    if not (wanted or pairs):
        return sessions
    indexing.catch_up(sessions)
    candidates = indexing.candidates([*wanted, *pairs])
    if candidates is not None:
        for by_id in filter(None, map(_id_starting, wanted)):
            candidates += Session.objects.filter(by_id).values_list("id", flat=True)[
                :MAX_CANDIDATES
            ]
        sessions = sessions.filter(id__in=candidates)
    own = SearchLine.objects.filter(session=OuterRef("pk"))
    for word in wanted:
        in_a_line = has_any(own.in_the_log().containing(word))
        in_columns = [mentions(column, word) for column in _COLUMNS]
        sessions = sessions.filter(Q(*in_columns, _id_starting(word), in_a_line, _connector=Q.OR))
    for pair in pairs:
        sessions = sessions.filter(has_any(own.filter(kind=SearchLine.Kind.METADATA, folded=pair)))
    return sessions


def words_of(search: str) -> list[str]:
    return [words.trimmed(word) for word in words.split(search)]


def metadata_pair(typed: str) -> str:
    key, equals, value = typed.partition("=")
    if not (key.strip() and equals):
        raise Invalid.field("metadata", "Write a key and its value, such as plan=gold.")
    return words.fold(f"{key.strip()}={value.strip()}")


def has_any(lines: QuerySet[Any]) -> Q:
    """Return the condition that a subquery has a row.

    PostgreSQL may answer EXISTS by reading every line first, though a page needs only a few.
    """
    return Q(IsNull(Subquery(lines.values("seq")[:1]), False))


def _id_starting(word: str) -> Q:
    """Match the ids that start with this word, since pages show only the start of an id."""
    digits = word.lower().replace("-", "")
    with suppress(ValueError):
        digits = UUID(word).hex
    if not _START_OF_AN_ID.fullmatch(digits):
        return Q()
    return Q(id__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))
