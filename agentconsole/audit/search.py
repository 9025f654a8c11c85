"""Finds entries."""

import re
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import indexing
from agentconsole.audit.erasure import erasures_of
from agentconsole.audit.models import Entry
from agentconsole.core.fields import mentions, storable
from agentconsole.core.problems import NotFound
from agentconsole.core.search import words
from agentconsole.runtime import jsontext

_NUMBER = re.compile(r"#(\d[\d,]{0,17})")
_START_OF_A_HASH = re.compile(rf"[0-9a-fA-F]{{{indexing.HASH_CHARS},64}}")
_MAX_CHOICES = 500
_LONGEST_STORY = 50


@dataclass(frozen=True, kw_only=True)
class Filters:
    q: str = ""
    since: datetime | None = None
    until: datetime | None = None  # not included
    actor: str = ""
    action: str = ""
    agent: str = ""
    tool: str = ""
    customer: str = ""
    session: UUID | None = None


def find_entries(filters: Filters, *, by: Person | None) -> QuerySet[Entry]:
    if by:
        require(by, Permission.READ_AUDIT)
    wanted = {
        "at__gte": filters.since,
        "at__lt": filters.until,
        "actor": filters.actor.strip(),
        "action": storable(filters.action.strip()),
        "agent": filters.agent.strip(),
        "tool": filters.tool.strip(),
        "session_id": filters.session,
    }
    found = Entry.objects.filter(**{name: value for name, value in wanted.items() if value})
    if customer := filters.customer.strip():
        found = found.filter(Q(details__customer_id=customer) | Q(seq__in=erasures_of(customer)))
    return _matching(found, words.split(filters.q)).select_related("details")


def get_entry(seq: int, *, by: Person) -> Entry:
    entry = find_entries(Filters(), by=by).filter(seq=seq).first()
    if entry is None:
        raise NotFound(f"There is no entry {seq}.")
    return entry


def story_of(entry: Entry) -> list[Entry]:
    """Return every entry about the same request, from its proposal to its execution."""
    details = entry.kept_details
    if not (details and entry.session_id and (request := details.data.get("interrupt_id"))):
        return []
    related = Entry.objects.filter(session_id=entry.session_id, details__data__contains=request)
    related = related.exclude(action="interrupt.viewed")  # they could crowd out its execution
    return list(related.select_related("details").order_by("seq")[:_LONGEST_STORY])


def values_of(column: str) -> list[str]:
    """Return an indexed column's distinct values, with one index lookup for each.

    DISTINCT would read every row.
    """
    table, name = Entry._meta.db_table, connection.ops.quote_name(column)
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found(value) AS (SELECT MIN({name}) FROM {table} WHERE {name} > '' "
            f"UNION ALL SELECT (SELECT MIN({name}) FROM {table} WHERE {name} > value) "
            "FROM found WHERE value IS NOT NULL) "
            "SELECT value FROM found WHERE value IS NOT NULL LIMIT %s",
            [_MAX_CHOICES],
        )
        return [value for (value,) in cursor.fetchall()]


def _matching(entries: QuerySet[Entry], typed: list[str]) -> QuerySet[Entry]:
    """Keep the entries that have every word. `#18201` is an entry's number as well as a word."""
    trimmed = [words.trimmed(word) for word in typed]
    numbers = [_number(word) for word in typed]
    if (candidates := indexing.candidates(trimmed)) is not None:
        named = [*filter(None, numbers), *_with_a_hash_in(trimmed)]
        entries = entries.filter(seq__in=[*candidates, *named])
    for word, number in zip(trimmed, numbers, strict=True):
        entries = entries.filter(_mentioning(word) | (Q(seq=number) if number else Q()))
    return entries


def _number(word: str) -> int | None:
    found = _NUMBER.fullmatch(word)
    return int(found[1].replace(",", "")) if found else None


def _with_a_hash_in(typed: list[str]) -> list[int]:
    """Return the entries whose hash may start with one of these words."""
    starts = [indexing.hash_word(word) for word in typed if _START_OF_A_HASH.fullmatch(word)]
    return [seq for start in starts for seq in indexing.candidates([start]) or ()]


def _mentioning(word: str) -> Q:
    as_stored = jsontext.dumps(word)[1:-1]
    found = mentions("details__subject", word) | mentions("details__data", as_stored)
    found |= mentions("details__customer_id", word) | Q(actor__iexact=word) | Q(tool__iexact=word)
    if _START_OF_A_HASH.fullmatch(word):
        found |= Q(hash__startswith=word.lower())
    return found
