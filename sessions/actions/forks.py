"""Copies a session up to an event, so that the copy can continue on its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Conflict, Invalid
from sessions.actions.access import audit, get_session, require_live
from sessions.calls import repeats
from sessions.log.append import Log, message_columns, new_log
from sessions.log.events import (
    ContextCompacted,
    InterruptResolved,
    MessageReceived,
    MessagesRead,
    SessionForked,
    TurnStarted,
    WritesFlagged,
)
from sessions.log.reading import read_events
from sessions.models import EventRow, Mode, Session, StoredFile
from sessions.state import checkpoint

_BATCH = 500
_ABOUT_MESSAGES = (MessageReceived, MessagesRead, TurnStarted)


def fork(session_id: UUID | str, *, by: Person, at: int | None = None) -> Session:
    """Copy a session up to the event `at`, and let the copy continue.

    Calls that were pending at that point are closed as not run, and no approval is inherited.
    """
    require(by, Permission.START_SESSIONS)
    original = get_session(session_id, by)
    at = original.last_seq if at is None else at
    if not 1 <= at <= original.last_seq:
        raise Invalid.field("at", f"Must be a seq from 1 to {original.last_seq}.")
    with _copy(original, at, by) as log:
        state = checkpoint.follow(log)
        turn, flagged = state.turn, repeats.unrecorded_writes(original.id, at, state)
        log.append(SessionForked(original=str(original.id), at=at, by=by.name))
        if flagged:
            log.append(WritesFlagged(keys=tuple(flagged)))
        if turn and turn.guard_id:
            log.append(InterruptResolved(interrupt_id=turn.guard_id, outcome="cancelled"))
        audit("session.forked", log.session, by, original=str(original.id), at=at)
    return log.session


def rehearse(
    session_id: UUID | str,
    resolution: InterruptResolved,
    *,
    by: Person,
    max_steps: int,
    token_budget: int,
) -> Session:
    """Try a decision in a sandbox copy of the session, where writes are only simulated."""
    require(by, Permission.DECIDE)
    original = get_session(session_id, by)
    at, bounds = original.last_seq, {"steps": max_steps, "tokens": token_budget}
    with _copy(original, at, by, mode=Mode.REHEARSAL, bounds=bounds) as log:
        if resolution.interrupt_id not in checkpoint.follow(log).open_interrupts:
            raise Conflict("This request is no longer open, so there is nothing to rehearse.")
        log.append(SessionForked(original=str(original.id), at=at, by=by.name, rehearsal=True))
        log.append(resolution)
    return log.session


@contextmanager
def _copy(original: Session, at: int, by: Person, **columns: Any) -> Iterator[Log]:
    """Store a copy of a session up to the event `at`, and yield its log."""
    require_live(original)
    compactions = read_events(original.id, through=at, types=[ContextCompacted])
    loads_from = [
        e.payload.load_from for e in compactions if isinstance(e.payload, ContextCompacted)
    ]
    for event in read_events(original.id, through=at, types=_ABOUT_MESSAGES):
        columns |= message_columns(event)
    copy = Session(
        **(original.inherited_columns() | {"started_by_id": by.id}),
        agent=original.agent,
        title=original.title,
        forked_from=original,
        forked_at=at,
        last_seq=at,
        history_from=loads_from[-1] if loads_from else 1,
        **columns,
    )
    with new_log(copy) as log:
        _copy_events_and_files(original, copy, at)
        yield log


def _copy_events_and_files(original: Session, copy: Session, at: int) -> None:
    rows = list(EventRow.objects.filter(session=original, seq__lte=at))
    messages = (row.event.payload for row in rows if row.type == MessageReceived.type)
    attached = {f.key for each in messages if isinstance(each, MessageReceived) for f in each.files}
    for row in rows:
        row.session = copy
    EventRow.objects.bulk_create(rows, batch_size=_BATCH)
    for file in original.files.order_by("id").iterator(chunk_size=1):
        if file.purpose != StoredFile.Purpose.ATTACHMENT or file.key in attached:
            file.pk, file.session = None, copy
            file.save(force_insert=True)
