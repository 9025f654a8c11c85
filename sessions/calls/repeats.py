"""Finds the writes that a fork, a new turn or a sub-agent must not repeat without a person."""

from collections.abc import Iterator
from dataclasses import replace
from uuid import UUID

from sessions.log.events import CallFinished, CallStarted
from sessions.log.reading import read_events
from sessions.models import Session, Status
from sessions.state import checkpoint
from sessions.state.calls import Call
from sessions.state.fold import State
from sessions.state.write_keys import key_of

_UNKNOWN = "An earlier attempt at the same write has an unknown outcome, so this may repeat it."
_ELSEWHERE = (
    "The same write was begun in the session that this one was forked from, or by an earlier "
    "sub-agent, so this may repeat it."
)


def warning(session: Session, state: State, call: Call, key: str) -> str:
    """Say why this write may be a repeat. The text is empty if it cannot be."""
    if key in state.flagged_writes:
        return _ELSEWHERE
    is_outcome_unknown = [
        each
        for each in state.calls.values()
        if each.is_outcome_unknown and (each.turn != call.turn or not call.has_turn)
    ]
    if session.root_id or state.has_delegated:
        is_outcome_unknown += _unknown_outcomes_of_relatives(session)
    return _UNKNOWN if key in map(key_of, is_outcome_unknown) else ""


def unrecorded_writes(
    session_id: UUID | str, copied: int = 0, copy: State | None = None
) -> list[str]:
    """Return the keys of a session's writes that a copy of it has no result for.

    The writes of its sub-agents count too. The copy holds the events up to `copied`, and `copy` is
    its state.
    """
    state, started = State(), dict[str, Call]()
    for event in read_events(session_id):
        state.apply(event)
        match payload := event.payload:
            case CallStarted() if payload.effect != "read" or payload.child:
                started[payload.call_id] = replace(state.calls[payload.call_id])
            case CallFinished(outcome="ok") if event.seq <= copied:
                started.pop(payload.call_id, None)
            case CallFinished(outcome="error") if payload.kind == "step":  # nothing happened
                started.pop(payload.call_id, None)
    return [key for call in started.values() for key in _keys(call, copy or State())]


def _keys(call: Call, copy: State) -> Iterator[str]:
    copied = copy.calls.get(call.id)
    if call.child:
        yield from unrecorded_writes(call.child)
    elif not (copied and copy.is_resumed_by_a_fork(copied)):
        yield key_of(call)


def _unknown_outcomes_of_relatives(session: Session) -> list[Call]:
    family = Session.objects.family(session.root_id or session.id)
    waiting = family.filter(status=Status.WAITING).exclude(id=session.id)
    return [
        call
        for each in waiting
        for call in checkpoint.load(each).calls.values()
        if call.is_outcome_unknown
    ]
