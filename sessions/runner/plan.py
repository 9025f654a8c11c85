"""Decides the next move of a turn or a call.

These are pure functions of the state, and of which calls have code running in this process.
"""

from collections.abc import Container
from dataclasses import dataclass

from agentconsole.sdk.agent import Agent
from sessions.log.events import TurnEnd
from sessions.state import loop_detection
from sessions.state.calls import Call
from sessions.state.fold import State, Turn


@dataclass(frozen=True)
class StartTurn:
    pass


@dataclass(frozen=True)
class AskModel:
    pass


@dataclass(frozen=True)
class GuardLoop:
    reason: str


@dataclass(frozen=True)
class AbortTurn:
    reason: TurnEnd
    detail: str


@dataclass(frozen=True)
class EndTurn:
    reason: TurnEnd


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Settle:
    """Give the call the result that follows from a person's decision."""


@dataclass(frozen=True)
class Cancel:
    pass


@dataclass(frozen=True)
class Halt:
    """Tell a call's running code that it is no longer wanted."""


@dataclass(frozen=True)
class PauseOn:
    steps: tuple[str, ...]


@dataclass(frozen=True)
class OpenUnknownOutcome:
    pass


TurnMove = StartTurn | AskModel | GuardLoop | AbortTurn | EndTurn
CallMove = Start | Settle | Cancel | Halt | PauseOn | OpenUnknownOutcome


def for_turn(state: State, agent: Agent | None, *, is_calling_model: bool) -> TurnMove | None:
    turn = state.turn
    if turn is None:
        return StartTurn() if state.wants_turn else None
    calls = [call for call in state.calls.values() if call.turn == turn.number]
    if turn.ending or turn.answer is not None:
        if not all(
            call.is_outcome_unknown for call in calls
        ):  # an unknown outcome outlives its turn
            return None
        return EndTurn(turn.ending or _reason_for_answer(turn, agent))
    if agent is None or turn.guard_id or is_calling_model:
        return None
    if agent.loop_guard and calls and (reason := loop_detection.describe(turn.recent)):
        return GuardLoop(reason)
    is_spent = agent.token_budget is not None and turn.tokens >= agent.token_budget
    if is_spent and (turn.message is not None or not calls):
        spent = f"The turn used {turn.tokens:,} tokens, and its budget is {agent.token_budget:,}."
        return AbortTurn("token_budget", spent)
    return None if calls else AskModel()


def for_call(state: State, call: Call, live: Container[str]) -> CallMove | None:
    if call.forked:
        return Cancel()
    wanted = is_wanted(state, call, live)
    match call.status:
        case "settled":
            return Settle()
        case "asked":
            return None if wanted or call.is_outcome_unknown else Cancel()
        case "running" if call.kind == "agent":
            return None if wanted else Cancel()
        case "running" if call.id in live:
            return None if wanted else Halt()
        case "running" if steps := writes_cut_off_inside(state, call):
            return PauseOn(steps)
        case "running" if call.effect == "write":
            return OpenUnknownOutcome()
        case "paused" if wanted and not can_go_on(state, call, live):
            return None
    if not wanted:
        return Cancel()
    is_guarded = state.turn is not None and state.turn.guard_id is not None
    return None if is_guarded and not call.rerun_approved else Start()


def is_wanted(state: State, call: Call, live: Container[str]) -> bool:
    if call.rerun_approved:
        return True
    if not (call.parent or call.has_turn):
        return not call.is_stopped
    if not call.parent:
        turn = state.turn
        return turn is not None and turn.number == call.turn and turn.ending is None
    parent = state.calls.get(call.parent)
    if parent is None or call.superseded:
        return False
    if call.kind == "step" and parent.id in live and parent.effect != "read":
        return True  # a running write is left to finish, with all its steps
    return is_wanted(state, parent, live)


def writes_cut_off_inside(state: State, call: Call) -> tuple[str, ...]:
    """Return the ids of the write steps and tools that were cut off inside this call.

    It is then their outcome that is unknown, and not the call's.
    """
    return tuple(
        inner.id
        for inner in state.children(call)
        if inner.kind in ("step", "tool")
        and (
            inner.is_outcome_unknown
            or (inner.status == "running" and (inner.effect == "write" or inner.kind == "tool"))
            or writes_cut_off_inside(state, inner)
        )
    )


def can_go_on(state: State, call: Call, live: Container[str]) -> bool:
    """Return True if entering a paused call again would get further than last time."""
    has_news = any(awaited not in state.calls for awaited in call.waiting_on)
    return has_news or bool(startable_inside(state, call, live))


def startable_inside(state: State, call: Call, live: Container[str]) -> list[Call]:
    """Return the steps and tools that a paused call waits for, and only its code can start."""
    return [
        inner
        for inner in map(state.calls.get, call.waiting_on)
        if inner and inner.kind in ("step", "tool") and for_call(state, inner, live) == Start()
    ]


def _reason_for_answer(turn: Turn, agent: Agent | None) -> TurnEnd:
    return "max_steps" if agent and turn.steps >= agent.max_steps else "completed"
