"""What the parts of one tick share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from agentconsole.sdk.agent import Agent
from agentconsole.sdk.operations import Wait
from sessions import ports
from sessions.calls import lifecycle
from sessions.calls.results import Result
from sessions.log.append import Log
from sessions.models import Mode
from sessions.ports import Held
from sessions.runner.in_flight import InFlight
from sessions.runner.model.model_call import HistoryCache
from sessions.runner.reports import Answer, Report
from sessions.runner.tools import preparing
from sessions.runner.tools.execution import ToolExecution, give
from sessions.state.calls import Call
from sessions.state.fold import State


class RunHandle(Protocol):
    """The part of a run that a tick's background work uses."""

    @property
    def history_cache(self) -> HistoryCache: ...

    def post(self, report: Report) -> None: ...


@dataclass
class TickContext:
    log: Log
    state: State
    in_flight: InFlight
    agent: Agent | None  # None if this process does not know it
    run: RunHandle
    draining: bool
    held: Held | None = None
    held_calls: set[str] = field(default_factory=set)
    # These run after the commit, and must not block. Until then, only the database changes.
    effects: list[Callable[[], object]] = field(default_factory=list)

    @property
    def is_rehearsal(self) -> bool:
        return self.log.session.mode == Mode.REHEARSAL

    def is_held(self, *, tool: str = "", model: str = "", call_id: str = "") -> bool:
        if self.is_rehearsal:
            return False
        if held := ports.gate().hold(self.log, tool=tool, model=model, call_id=call_id):
            self.note_hold(held)
        return held is not None

    def note_hold(self, held: Held) -> None:
        """Keep the hold that ends first."""
        if self.held is None or (held.until < self.held.until and not self.held.needs_code):
            self.held = held

    def finish(self, call: Call, result: Result, *, ms: int | None = None) -> None:
        lifecycle.finish(self.log, self.state, call, result, ms=ms)

    def open_unknown_outcome(self, call: Call, cause: str) -> None:
        tool = preparing.known_tool(self.agent, call) if call.kind == "tool" else None
        lifecycle.open_unknown_outcome(self.log, call, preparing.as_started(call, tool), cause)

    def is_writing(self, execution: ToolExecution) -> bool:
        calls = map(self.state.calls.get, self.in_flight.calls_in(execution))
        return any(call is not None and call.effect != "read" for call in calls)

    def abandon(self, execution: ToolExecution) -> None:
        """Stop waiting for an execution. Its calls then count as cut off."""
        in_flight = self.in_flight
        calls = [self.state.calls.get(call_id) for call_id in in_flight.calls_in(execution)]
        interrupt = not any(call is not None and call.effect == "write" for call in calls)
        self.effects.append(lambda: execution.abandon(interrupt=interrupt))
        for call_id in in_flight.calls_in(execution):
            del in_flight.executions[call_id]
            in_flight.blocked.pop(call_id, None)
        for call_id, waiter in list(in_flight.waiters.items()):
            if waiter.execution is execution:
                del in_flight.waiters[call_id]

    def tell_to_wait(self, answer: Answer | None) -> None:
        if answer is not None:
            self.effects.append(lambda: give(answer, Wait()))
