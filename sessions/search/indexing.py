"""Brings the search index up to date with the sessions' logs, outside any tick.

An append only clears `Session.is_indexed`, in the UPDATE that it makes anyway.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction

from agentconsole.core import clock
from agentconsole.core.db.database import OUTAGES
from agentconsole.core.jobs import in_batches
from agentconsole.core.search import index
from agentconsole.core.search.words import tokens_of
from sessions.log import wake
from sessions.log.reading import read_events
from sessions.log.session_secrets import SessionSecrets
from sessions.models import Mode, SearchLine, Session, SessionIndex, SessionQuerySet
from sessions.search import lines

logger = logging.getLogger(__name__)

QUIET = timedelta(seconds=5)  # so that a turn is indexed once, and not after each of its steps

_BATCH = 20
_RECENT = timedelta(minutes=1)

# Provided by the layer that keeps requests: more text to index, with the id of its session.
text_sources: list[Callable[[Collection[UUID]], Iterable[tuple[UUID, str]]]] = []


@dataclass(frozen=True)
class _Change:
    session: Session
    row: SessionIndex
    lines: list[SearchLine]
    after: int | None  # the `through` of the row that it replaces, if there is one
    has_new_secrets: bool


def sweep() -> None:
    """Index the sessions that have gone quiet, the newest first. That includes an upgrade's."""
    in_batches(lambda: _index(_unindexed().filter(updated_at__lte=clock.now() - QUIET)) == _BATCH)


def catch_up(sessions: SessionQuerySet) -> None:
    """Index one batch of the sessions that have just changed, so that a search finds them now."""
    _index((sessions & _unindexed()).filter(updated_at__gt=clock.now() - _RECENT))


def candidates(words: Iterable[str]) -> list[UUID] | None:
    unindexed = _unindexed().values_list("id", flat=True)[: index.MAX_CANDIDATES + 1]
    return index.candidates(SessionIndex, "session_id", words, unindexed=unindexed)


def _unindexed() -> SessionQuerySet:
    return Session.objects.filter(is_indexed=False).order_by("-created_at")


def _index(unindexed: SessionQuerySet) -> int:
    """Index one batch, and return how many sessions it held. Only the writing takes locks."""
    sessions = list(unindexed.select_related(None).defer(None).defer("checkpoint")[:_BATCH])
    if not sessions:
        return 0
    ids = [each.id for each in sessions]
    rows = {row.session_id: row for row in SessionIndex.objects.filter(session__in=ids)}
    texts = defaultdict(list)
    for source in text_sources:
        for session_id, text in source(ids):
            texts[session_id].append(text)
    return _store([_change(each, rows.get(each.id), texts[each.id]) for each in sessions])


def _change(session: Session, old: SessionIndex | None, texts: list[str]) -> _Change:
    row = SessionIndex(session=session, through=session.last_seq, tokens=set())
    new: list[SearchLine] = []
    has_new_secrets = False
    try:
        secrets = SessionSecrets.of(session)
        row.secret_count = len(secrets.values)
        has_new_secrets = row.secret_count != (old.secret_count if old else 0)
        kept = None if has_new_secrets else old  # an earlier line may hold the new secret
        new = _new_lines(session, kept.through if kept else 0, secrets)
        row.tokens = tokens_of([secrets.mask(session.title), *(line.text for line in new)])
        row.tokens |= kept.tokens if kept else set()
        texts = SessionSecrets(_casefolded(secrets.values)).mask(texts)  # as a request's text is
    except OUTAGES:
        raise
    except Exception:
        # It must not hold up the other sessions. Its next event brings another attempt.
        logger.exception("The log of session %s could not be indexed", session.id)
        row.through, new, has_new_secrets = 0, [], True
    row.tokens |= tokens_of([session.agent, session.customer_id, session.customer_name, *texts])
    return _Change(session, row, new, old.through if old else None, has_new_secrets)


def _casefolded(value: Any) -> Any:
    if isinstance(value, dict | list):
        return list(map(_casefolded, value.values() if isinstance(value, dict) else value))
    return value.casefold() if isinstance(value, str) else value


def _new_lines(session: Session, after: int, secrets: SessionSecrets) -> list[SearchLine]:
    if session.mode == Mode.REHEARSAL:
        return []
    log = read_events(session.id, after=after, through=session.last_seq, types=lines.EVENT_TYPES)
    found = lines.of_events(session, log, secrets)
    return found if after else [*lines.of_metadata(session, secrets), *found]


@transaction.atomic
def _store(changes: list[_Change]) -> int:
    changes = _still_current(changes)
    SearchLine.objects.filter(
        session__in=[each.session for each in changes if each.has_new_secrets]
    ).delete()
    SearchLine.objects.bulk_create(line for each in changes for line in each.lines)
    SessionIndex.objects.bulk_create(
        [each.row for each in changes],
        update_conflicts=True,
        unique_fields=["session"],
        update_fields=["through", "secret_count", "tokens"],
    )
    Session.objects.filter(id__in=[each.session.id for each in changes]).update(is_indexed=True)
    for each in changes:
        if each.has_new_secrets:
            family = Session.objects.family(each.session.root_id or each.session.id)
            stale = family.exclude(search_index__secret_count__gte=each.row.secret_count)
            stale.update(is_indexed=False)
    return len(changes)


def _still_current(changes: list[_Change]) -> list[_Change]:
    """Lock the sessions and their roots, and drop the changes that have been overtaken.

    It waits for no lock: a session that a tick, an erasure or another worker has is left for later.
    """
    needed = {id for each in changes for id in (each.session.id, each.session.root_id) if id}
    free = Session.objects.filter(id__in=needed).select_for_update(skip_locked=True, no_key=True)
    locked = list(free.values_list("id", "last_seq", "held_for"))
    if held := [id for id, _, held_for in locked if held_for]:
        wake.release_holds(id__in=held)  # a pause that ends now skips the sessions that are locked
    last_seq = {id: seq for id, seq, _ in locked}
    rows = SessionIndex.objects.filter(session__in=last_seq)
    through = dict(rows.values_list("session_id", "through"))
    return [
        each
        for each in changes
        if last_seq.get(each.session.id) == each.session.last_seq
        and (each.session.root_id or each.session.id) in last_seq
        and through.get(each.session.id) == each.after
    ]
