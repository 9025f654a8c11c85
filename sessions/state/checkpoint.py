"""Saves a state on its session's row, so that resuming does not read the whole log."""

from pydantic import TypeAdapter

from sessions.log.append import Log
from sessions.log.events import Event
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.state.fold import State

# Raise it when `State` changes. Older checkpoints are then ignored, and the log is folded.
_VERSION = 3

_adapter = TypeAdapter(State)


def load(session: Session) -> State:
    saved = session.checkpoint
    usable = saved is not None and saved["version"] == _VERSION
    state = _adapter.validate_python(saved["state"]) if usable else State()
    catch_up(state, session)
    return state


def catch_up(state: State, session: Session) -> list[Event]:
    """Fold what others have appended, and return it."""
    if state.seq >= session.last_seq:
        return []
    new = read_events(session.id, after=state.seq, through=session.last_seq)
    for event in new:
        state.apply(event)
    return new


def follow(log: Log) -> State:
    """Return the state of a locked session, and keep it current as events are appended."""
    log.flush()
    state = load(log.session)
    log.on_append = state.apply
    return state


def save(log: Log, state: State) -> None:
    dumped = _adapter.dump_python(state, exclude_defaults=True)
    log.update(checkpoint={"version": _VERSION, "state": dumped})
