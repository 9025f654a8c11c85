"""Searches requests. They are in the index under their sessions."""

from collections.abc import Collection
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet

from agentconsole.accounts.models import Person
from interventions.models import Interrupt
from interventions.models.interrupts import InterruptQuerySet
from sessions.models import SearchLine, SearchLineQuerySet, Session
from sessions.search import indexing
from sessions.search.matches import Match, best_matches
from sessions.search.queries import has_any, words_of

Rows = TypeVar("Rows", bound=QuerySet[Any])

_LONGEST_WORD = 200


def by_own_text(requests: Rows, search: str) -> Rows:
    """Keep the requests whose `search_text` has every word."""
    words = _words(search)
    if (sessions := indexing.candidates(words)) is not None:
        requests = requests.filter(session__in=sessions)
    return requests.filter(*map(_in_own_text, words))


def by_conversation(requests: InterruptQuerySet, search: str, by: Person) -> InterruptQuerySet:
    """Keep the requests that have every word in their own text, or in their conversation."""
    if not (words := _words(search)):
        return requests
    indexing.catch_up(Session.objects.visible_to(by))
    if (sessions := _families_with(words, by)) is not None:
        requests = requests.filter(session__in=sessions)
    return requests.filter(*(_in_own_text(w) | has_any(_lines().containing(w)) for w in words))


def matches(ids: Collection[UUID], search: str, by: Person) -> dict[UUID, Match]:
    """Return the line to show under each of these requests."""
    return best_matches(Interrupt.objects.visible_to(by).filter(id__in=ids), _lines(), search)


def _words(search: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in words_of(search)]


def _in_own_text(word: str) -> Q:
    return Q(search_text__contains=word.casefold())


def _families_with(words: list[str], by: Person) -> list[UUID] | None:
    """Return the sessions whose requests may match.

    A sub-agent's request can have some words of its own and others from its root's conversation,
    so no one session need have them all. The first word that is rare enough decides.
    """
    for word in sorted(words, key=len, reverse=True):
        if (found := indexing.candidates([word])) is not None:
            sub_agents = Session.objects.visible_to(by).filter(root_id__in=found)
            return [*found, *sub_agents.values_list("id", flat=True)]
    return None


def _lines() -> SearchLineQuerySet:
    """Return a subquery for a request's own lines, and for what was said around it.

    The session's other calls are left out, or an order's id would find the requests of them all.
    """
    nearby = SearchLine.objects.filter(
        Q(session=OuterRef("session_id")) | Q(session=OuterRef("session__root_id"))
    )
    said = Q(kind=SearchLine.Kind.SAID, interrupt_id=None)
    return nearby.filter(said | Q(interrupt_id=OuterRef("pk")))
