"""Finds the line that shows why a search found a session or a request."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any
from uuid import UUID

from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.urls import reverse

from agentconsole.core.search.excerpts import excerpt
from agentconsole.core.search.words import fold
from sessions.models import SearchLine, SearchLineQuerySet, Session
from sessions.search.queries import words_of


@dataclass(frozen=True)
class Match:
    session_id: UUID
    seq: int
    by: str
    runs: list[tuple[str, bool]]  # pieces of the line, and whether each is a word of the search

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.runs)

    @property
    def url(self) -> str:
        return f"{reverse('session', args=[self.session_id])}?line={self.seq}"


def in_sessions(ids: Collection[UUID], search: str) -> dict[UUID, Match]:
    own = SearchLine.objects.filter(session=OuterRef("pk")).in_the_log()
    return best_matches(Session.objects.filter(id__in=ids), own, search)


def best_matches(rows: QuerySet[Any], lines: SearchLineQuerySet, search: str) -> dict[UUID, Match]:
    """Return, by the id of each row, the first of its lines that has the most words of a search.

    `lines` is a subquery that refers to the row. A row with no such line is left out.
    """
    if not (words := [fold(word) for word in words_of(search)]):
        return {}
    score = reduce(add, (Case(When(folded__contains=word, then=1), default=0) for word in words))
    best = lines.alias(score=score).filter(score__gt=0).order_by("-score", "seq", "id")
    chosen = dict(rows.annotate(line=Subquery(best.values("id")[:1])).values_list("id", "line"))
    found = SearchLine.objects.defer("folded").in_bulk(filter(None, chosen.values()))
    return {
        row_id: Match(line.session_id, line.seq, line.by, excerpt(line.text, words))
        for row_id, line_id in chosen.items()
        if (line := found.get(line_id))
    }
