"""Appends events. A session changes only in `new_log` and `locked_log`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.problems import NotFound
from sessions import ports
from sessions.log import events, frames, wake
from sessions.log.events import Event, Payload
from sessions.models import EventRow, Mode, Session, Status


class Log:
    """A session being changed. Its events are stored, and its row saved, when the block ends."""

    def __init__(self, session: Session, root: Session, *, wakes: bool = True) -> None:
        self.session = session
        self.root = root  # where the customer writes: this session, or a sub-agent's root
        self.on_append: Callable[[Event], None] | None = None
        self._needs_waking = wakes and session.mode != Mode.OUTSIDE
        self._unsaved: list[Event] = []
        self._changes: dict[str, Any] = {}

    def append(self, payload: Payload) -> Event:
        event = Event(self.session.last_seq + 1, clock.now(), payload)
        self._unsaved.append(event)
        self.update(last_seq=event.seq, updated_at=event.at, is_indexed=False)
        self._sum_up(payload)
        self.update(**message_columns(event))
        if payload.wakes:
            self.wake()
        if self.on_append:
            self.on_append(event)
        return event

    def wake(self) -> None:
        """Ask a runner to look at the session after the commit. The runner then sets the status."""
        if self._needs_waking:
            self._needs_waking = False
            self.update(due_at=clock.now(), status=Status.RUNNING)
            wake.wake_on_commit(self.session.id)

    def update(self, **changes: Any) -> None:
        """Change the session's row."""
        for name, value in changes.items():
            # the checkpoint is deferred, so comparing it would load it
            if name == "checkpoint" or getattr(self.session, name) != value:
                setattr(self.session, name, value)
                self._changes[name] = value

    def flush(self) -> None:
        """Write the pending events and changes now, so that later queries see them."""
        changes, new = self._changes, self._unsaved
        self._changes, self._unsaved = {}, []
        if changes:
            sql.update(Session, changes, "id = %s", self.session.id)
        if not new:
            return
        sql.insert(EventRow, [_as_row(self.session, event) for event in new])
        frames.publish_on_commit(self.session.id, new)
        if self.session.mode != Mode.REHEARSAL:
            for listener in ports.listeners:
                listener(self, new)

    def _sum_up(self, payload: Payload) -> None:
        session = self.session
        match payload:
            case events.AgentReplied(by=""):
                self.update(steps=session.steps + 1)
                self._spend(payload.usage)
            case events.ModelUsed():
                self._spend(payload.usage)
            case events.ContextCompacted():
                self.update(history_from=payload.load_from)
                self._spend(payload.usage)
            case events.InterruptResolved(by=str()) if session.mode != Mode.OUTSIDE:
                self.update(is_decided=True)
            case events.ConversationTakenOver():
                self.update(taken_over_by=payload.by)
            case events.ConversationHandedBack():
                self.update(taken_over_by="")

    def _spend(self, usage: events.TokenUsage) -> None:
        self.update(
            input_tokens=self.session.input_tokens + usage.input_tokens,
            output_tokens=self.session.output_tokens + usage.output_tokens,
        )
        if usage.cost is not None:
            self.update(cost=(self.session.cost or 0) + Decimal(usage.cost))


def message_columns(event: Event) -> dict[str, int]:
    """Return what an event changes in the columns that say whether a message is unread."""
    match event.payload:
        case events.MessageReceived(author="customer"):
            return {"last_message": event.seq}
        case events.MessagesRead() | events.TurnStarted():
            return {"read_through": event.seq}
    return {}


@contextmanager
def new_log(session: Session) -> Iterator[Log]:
    """Store a new session and yield its log. It needs no lock, since nobody else can see it yet."""
    with transaction.atomic():
        session.save(force_insert=True)
        log = Log(session, session)
        yield log
        log.flush()


@contextmanager
def locked_log(
    session_id: UUID | str, *, wakes: bool = True, with_checkpoint: bool = False
) -> Iterator[Log]:
    """Lock a session for one transaction, and yield its log. Do not nest this for one session.

    A sub-agent's root is locked first, so related sessions can be written in any order. This lock
    also guards the session's interrupts. Take it before any other lock, and the audit chain's last.
    """
    with transaction.atomic():
        session, root = _lock(UUID(str(session_id)), with_checkpoint)
        if session is None or root is None:
            raise NotFound(f"There is no session {session_id}.")
        log = Log(session, root, wakes=wakes)
        yield log
        log.flush()


def _lock(session_id: UUID, with_checkpoint: bool) -> tuple[Session | None, Session | None]:
    """Lock and return a session and its root."""
    # A long workflow's checkpoint is large, and only a run's first tick needs it.
    lock_one = partial(sql.first_for_update, Session, defer="" if with_checkpoint else "checkpoint")
    if session := lock_one("id = %s AND root_id IS NULL", session_id):
        return session, session
    root_id = Session.objects.filter(id=session_id).values_list("root_id", flat=True).first()
    if root_id is None:
        return None, None
    root = lock_one("id = %s", root_id)
    return lock_one("id = %s", session_id), root


def _as_row(session: Session, event: Event) -> EventRow:
    payload = event.payload
    return EventRow(
        session_id=session.id,
        seq=event.seq,
        at=event.at,
        type=payload.type,
        version=payload.version,
        data=payload.model_dump(exclude_defaults=True),
    )
