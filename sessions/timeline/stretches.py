"""Picks the part of a log to show, so that a page costs the same however long the log is."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from uuid import UUID

from sessions.files import StoredEvidence
from sessions.log import events
from sessions.log.events import Event, Payload
from sessions.log.reading import read_events
from sessions.timeline.fold import Fold, is_workflow_root
from sessions.timeline.items import Item, Message, Reply

PAGE_EVENTS = 80
_OPENING_EVENTS = 30
_MAX_AFTER_A_LINE = 400
MAX_EVENTS = 2_000  # how far back to look for the start of a call

# Provided by the layer that keeps requests: their evidence, by interrupt id.
evidence_sources: list[Callable[[Collection[str]], Mapping[str, tuple[StoredEvidence, ...]]]] = []


@dataclass(frozen=True)
class Stretch:
    start: int
    through: int
    items: list[Item]
    attempt_ended: int

    @property
    def has_earlier(self) -> bool:
        return self.start > 1

    def item_of(self, seq: int) -> Item | None:
        """Return the item that an event began, or else the last one that it changed or follows."""
        begun = [each for each in self.items if each.seq <= seq]
        exact = [each for each in begun if each.seq == seq]
        spanning = [each for each in begun if each.through >= seq]
        return next(iter(exact or spanning[::-1] or begun[::-1]), None)


def ending_at(
    session_id: UUID, through: int, *, size: int = PAGE_EVENTS, evidence: bool = True
) -> Stretch:
    """Return about `size` events up to `through`, with enough more to show each call whole."""
    found = _reach_back(session_id, through, size)
    fold = Fold(found)
    if evidence and fold.requests:
        for source in evidence_sources:
            for interrupt_id, stored in source(fold.requests).items():
                fold.requests[interrupt_id].evidence = stored
    return Stretch(found[0].seq if found else 1, through, fold.items, fold.attempt_ended)


def around(session_id: UUID, seq: int, last_seq: int) -> Stretch:
    """Return a page that holds this event. It reaches the present, unless that is far off."""
    through = last_seq if last_seq - seq <= _MAX_AFTER_A_LINE else seq + PAGE_EVENTS
    return ending_at(session_id, through, size=through - seq + PAGE_EVENTS)


def opening(session_id: UUID, before: int) -> Stretch | None:
    """Return the first messages and replies, up to the event `before`, without their calls."""
    if before <= 1:
        return None
    said = (events.MessageReceived, events.AgentReplied, events.TurnStarted, events.TurnFinished)
    found = read_events(session_id, through=before - 1, limit=_OPENING_EVENTS, types=said)
    items: list[Item] = [e for e in Fold(found).items if isinstance(e, Message | Reply)]
    for each in items:
        if isinstance(each, Message):
            each.queued = False
    return Stretch(1, found[-1].seq if found else 0, items, 0)


def since(session_id: UUID, anchor: int, through: int) -> Stretch:
    """Return the items that replace a page's items from `anchor` on.

    A page that is far behind gets only the latest ones.
    """
    size = through - anchor + 1
    return ending_at(session_id, through, size=size if 0 < size <= MAX_EVENTS else PAGE_EVENTS)


def _reach_back(session_id: UUID, through: int, size: int) -> list[Event]:
    found: list[Event] = []
    unexplained: set[str] = set()
    for event in _newest_first(session_id, through, size + 20):
        found.append(event)
        begun, mentioned = _names(event.payload)
        unexplained = (unexplained | mentioned) - begun
        if len(found) >= size and not unexplained and _begins_an_item(event.payload):
            break
        if len(found) >= size + MAX_EVENTS:
            del found[size:]
            break
    return found[::-1]


def _newest_first(session_id: UUID, through: int, batch: int) -> Iterator[Event]:
    while through > 0:
        after = max(0, through - batch)
        yield from reversed(read_events(session_id, after=after, through=through))
        through, batch = after, batch * 2


def _begins_an_item(payload: Payload) -> bool:
    return isinstance(
        payload,
        events.MessageReceived
        | events.AgentReplied
        | events.CallRequested
        | events.InterruptOpened,
    )


def _names(payload: Payload) -> tuple[set[str], set[str]]:
    """Return the calls and requests that an event begins, and the earlier ones it mentions."""
    match payload:
        case events.AgentReplied():
            return {call.id for call in payload.calls}, set()
        case events.CallRequested():
            return {payload.call_id}, _call(payload.parent_id)
        case events.CallStarted() | events.CallPaused() | events.CallFinished():
            return set(), _call(payload.call_id)
        case events.InterruptOpened():
            return {payload.interrupt_id}, _call(payload.call_id)
        case events.InterruptResolved():
            return set(), {payload.interrupt_id}
        case _:
            return set(), set()


def _call(call_id: str | None) -> set[str]:
    return {call_id} if call_id and not is_workflow_root(call_id) else set()
