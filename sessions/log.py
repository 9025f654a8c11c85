"""Reads and appends events. A session changes only in `locked_log` or `unlocked_log`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from typing import Any, NoReturn
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from agentconsole.core import clock
from agentconsole.core.problems import NotFound
from agentconsole.core.statements import Query
from agentconsole.sdk.jsontext import JsonObject
from sessions import events, frames, ports, tables, wake
from sessions.events import Event, Payload
from sessions.models import EventRow, Mode, Session, Status

_in_order = Query(EventRow.objects.order_by("seq"))


class NeedsLock(BaseException):
    """Do it again under `locked_log`. Not an `Exception`, so that nothing takes it for a fault."""


class Log:
    """A session being changed. Its events are stored, and its row saved, when the block ends."""

    def __init__(self, session: Session, *, wakes: bool = True, is_locked: bool = True) -> None:
        self.session = session
        self.is_locked = is_locked
        self.assumptions: dict[str, Any] = {}  # without the lock: SQL, and what it must still give
        self.on_append: Callable[[Event], None] | None = None
        self._needs_waking = wakes and session.mode != Mode.OUTSIDE
        self._unsaved: list[Event] = []
        self._changes: dict[str, Any] = {}

    def append(self, payload: Payload) -> Event:
        event = Event(self.session.last_seq + 1, clock.now(), payload)
        self._unsaved.append(event)
        self.update(last_seq=event.seq, updated_at=event.at)
        self._sum_up(payload)
        if payload.wakes:
            self.wake()
        if self.on_append:
            self.on_append(event)
        return event

    def wake(self) -> None:
        """Have a runner look at the session. It then sets the status."""
        if self._needs_waking:
            self._needs_waking = False
            self.update(due_at=clock.now(), status=Status.RUNNING)
            wake.wake_on_commit(self.session.id)

    def update(self, **changes: Any) -> None:
        """Change the session's row."""
        for name, value in changes.items():
            if name == "checkpoint" or getattr(self.session, name) != value:  # it is not loaded
                setattr(self.session, name, value)
                self._changes[name] = value

    def flush(self) -> None:
        """Write now, for a query later in this transaction that must see it."""
        changes, new = self._take()
        if changes:
            tables.save(self.session.id, changes, new)
        self._announce(new)

    def _take(self) -> tuple[dict[str, Any], list[Event]]:
        taken = self._changes, self._unsaved
        self._changes, self._unsaved = {}, []
        return taken

    def _announce(self, new: list[Event]) -> None:
        if not new:
            return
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


@contextmanager
def locked_log(session_id: UUID | str, *, wakes: bool = True) -> Iterator[Log]:
    """Lock a session for one transaction. Do not nest this for one session.

    A sub-agent's root is locked first, so a family can be written in any order. The lock also
    guards the session's interrupts, and comes before any other, the audit chain's last of all.
    """
    with transaction.atomic():
        session = tables.lock(UUID(str(session_id)))
        if session is None:
            raise NotFound(f"There is no session {session_id}.")
        log = Log(session, wakes=wakes)
        yield log
        log.flush()


@contextmanager
def unlocked_log(session: Session) -> Iterator[Log]:
    """Change a leased session in one statement, starting from its row as the runner remembers it.

    The block may not use the database, and its changes are stored only if the log, the lease and
    the block's own assumptions still stand. Otherwise nothing is, and `NeedsLock` is raised.
    """
    log = Log(session, wakes=False, is_locked=False)
    log.assumptions |= {"last_seq": session.last_seq, "fence": session.fence}
    log.assumptions["lease_until IS NULL"] = False
    with _without_database() as after_commit:
        yield log
        changes, new = log._take()
        log._announce(new)
    if not (changes and tables.save(session.id, changes, new, only_if=log.assumptions)):
        raise NeedsLock
    for hook in after_commit:
        hook()


@contextmanager
def _without_database() -> Iterator[list[Callable[[], None]]]:
    """Refuse queries, and keep `on_commit` hooks, which outside a transaction would run at once."""
    database, hooks = connections[DEFAULT_DB_ALIAS], list[Callable[[], None]]()
    on_commit = database.on_commit
    vars(database)["on_commit"] = lambda *hook: hooks.append(partial(on_commit, *hook))
    try:
        with database.execute_wrapper(_refuse_query):
            yield hooks
    finally:
        del vars(database)["on_commit"]


def _refuse_query(*_: object) -> NoReturn:
    raise NeedsLock


def read(
    session_id: UUID | str,
    *,
    after: int = 0,
    through: int | None = None,
    limit: int | None = None,
    types: Collection[type[Payload]] | None = None,
) -> list[Event]:
    """Oldest first. Secret arguments are whole: show only `frames.public` of them."""
    rows = EventRow.objects.filter(session_id=session_id, seq__gt=after).order_by("seq")
    if through is not None:
        rows = rows.filter(seq__lte=through)
    if types is not None:
        rows = rows.filter(type__in=[each.type for each in types])
    found = rows.values_list("seq", "at", "type", "version", "data")[:limit]
    return [Event(seq, at, parse(kind, version, data)) for seq, at, kind, version, data in found]


def read_news(session: Session, after: int) -> list[Event]:
    """What a reader of the log has yet to see of this row's events. Quicker than `read`."""
    rows = _in_order.filter(session=session.id, seq__gt=after, seq__lte=session.last_seq)
    return [Event(row.seq, row.at, parse(row.type, row.version, row.data)) for row in rows]


def parse(kind: str, version: int, data: JsonObject) -> Payload:
    payload = events.TYPES.get(kind)
    if payload is None or version > payload.version:
        raise LookupError(f"A newer agentconsole wrote a {kind} event. Upgrade this process.")
    return payload.model_validate(payload.upgraded(data, version))
