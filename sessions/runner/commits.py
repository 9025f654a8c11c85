"""Commits the ticks of one run, and keeps the state that each leaves for the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from agentconsole.core import clock
from sessions import registry
from sessions.log import events, wake
from sessions.log.append import Log, locked_log
from sessions.log.events import Event
from sessions.runner import lease
from sessions.runner.in_flight import InFlight
from sessions.runner.reports import Report
from sessions.runner.tick import run_tick
from sessions.runner.tick_context import RunHandle, TickContext
from sessions.state import checkpoint
from sessions.state.fold import State

_PROGRESS = (events.AgentReplied, events.CallFinished, events.TurnFinished)


@dataclass(frozen=True)
class Commit:
    tick: TickContext
    events: list[Event]  # including those that others appended before it
    fence: int

    @property
    def is_last(self) -> bool:
        return not self.tick.in_flight.is_busy


class Commits:
    """Runs and commits the ticks of one run.

    A tick works on copies, so one that fails leaves nothing behind and can be run again.
    """

    def __init__(self, session_id: UUID, run: RunHandle) -> None:
        self.last: Commit | None = None
        self._session_id, self._run = session_id, run

    def make(self, reports: Sequence[Report], *, draining: bool) -> Commit:
        with locked_log(self._session_id, wakes=False, with_checkpoint=not self.last) as log:
            commit = self._run_tick(log, reports, draining)
        self.last = commit
        return commit

    def check_lease(self) -> None:
        with locked_log(self._session_id) as log:
            self._take_or_check_lease(log)

    def back_off(self) -> None:
        """Release the lease, and make the session due again after a delay.

        This counts as a lease recovery, so a turn that keeps failing is ended at last.
        """
        with locked_log(self._session_id) as log:
            self._take_or_check_lease(log)
            count = min(log.session.lease_recoveries + 1, 60)
            due_at = clock.now() + timedelta(seconds=count)
            log.update(lease_until=None, lease_recoveries=count, due_at=due_at)

    def _run_tick(self, log: Log, reports: Sequence[Report], draining: bool) -> Commit:
        fence = self._take_or_check_lease(log)
        if self.last:
            state, in_flight = self.last.tick.state.copy(), self.last.tick.in_flight.copy()
            news = checkpoint.catch_up(state, log.session)
        else:
            state, in_flight, news = checkpoint.load(log.session), InFlight(), []
        log.on_append = partial(_follow, log, state, news)
        agent = registry.agents().get(log.session.agent)
        tick = TickContext(log, state, in_flight, agent, self._run, draining)
        run_tick(tick, reports)
        _record_hold(tick)
        commit = Commit(tick, news, fence)
        if commit.is_last:
            _release(tick)
        return commit

    def _take_or_check_lease(self, log: Log) -> int:
        if self.last is None:
            return lease.take(log)
        lease.check(log, self.last.fence)
        return self.last.fence


def _follow(log: Log, state: State, news: list[Event], event: Event) -> None:
    state.apply(event)
    news.append(event)
    if isinstance(event.payload, _PROGRESS) and not (state.turn and state.turn.ending):
        log.update(lease_recoveries=0)


def _record_hold(tick: TickContext) -> None:
    reason = tick.held.reason if tick.held else ""
    needs_code = bool(tick.held and tick.held.needs_code)
    starts_the_clock = needs_code and tick.state.lacks_code_since is None
    held = (tick.state.calls.get(call_id) for call_id in tick.held_calls)
    holds_another_call = any(call and not call.was_held for call in held)
    if starts_the_clock or (reason and (reason != tick.log.session.held_for or holds_another_call)):
        tick.log.append(events.SessionHeld(reason=reason, needs_code=needs_code))
    tick.log.update(held_for=reason)


def _release(tick: TickContext) -> None:
    due_at = tick.held.until if tick.held else None
    if tick.draining:
        due_at = clock.now()
        wake.wake_on_commit(tick.log.session.id)
    lease.release(tick.log, tick.state, due_at=due_at)
