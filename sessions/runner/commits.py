"""Commits the ticks of one run, and remembers what each leaves for the next."""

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
from sessions.runner import lease, tick
from sessions.runner.in_flight import Activity
from sessions.runner.reports import Report
from sessions.runner.tick_context import Scene, Stage
from sessions.state import checkpoint
from sessions.state.fold import State

_PROGRESS = (events.AgentReplied, events.CallFinished, events.TurnFinished)


@dataclass(frozen=True)
class Commit:
    scene: Scene
    events: list[Event]  # with those that others appended before it
    fence: int

    @property
    def is_last(self) -> bool:
        return not self.scene.activity.is_busy


class Commits:
    """A tick works on copies, so one that fails leaves nothing behind and can be played again."""

    def __init__(self, session_id: UUID, stage: Stage) -> None:
        self.last: Commit | None = None
        self._session_id, self._stage = session_id, stage

    def make(self, reports: Sequence[Report], *, draining: bool) -> Commit:
        with locked_log(self._session_id, wakes=False) as log:
            commit = self._play(log, reports, draining)
        self.last = commit
        return commit

    def check_lease(self) -> None:
        with locked_log(self._session_id) as log:
            self._hold(log)

    def back_off(self) -> None:
        """Counted as a takeover, so that a fault that stays ends the turn visibly."""
        with locked_log(self._session_id) as log:
            self._hold(log)
            count = min(log.session.takeovers + 1, 60)
            due_at = clock.now() + timedelta(seconds=count)
            log.update(lease_until=None, takeovers=count, due_at=due_at)

    def _play(self, log: Log, reports: Sequence[Report], draining: bool) -> Commit:
        fence = self._hold(log)
        if self.last:
            state, activity = self.last.scene.state.copy(), self.last.scene.activity.copy()
            news = checkpoint.catch_up(state, log.session)
        else:
            state, activity, news = checkpoint.load(log.session), Activity(), []
        log.on_append = partial(_follow, log, state, news)
        agent = registry.agents().get(log.session.agent)
        scene = Scene(log, state, activity, agent, self._stage, draining)
        tick.play(scene, reports)
        _show_hold(scene)
        commit = Commit(scene, news, fence)
        if commit.is_last:
            _release(scene)
        return commit

    def _hold(self, log: Log) -> int:
        if self.last is None:
            return lease.take(log)
        lease.check(log, self.last.fence)
        return self.last.fence


def _follow(log: Log, state: State, news: list[Event], event: Event) -> None:
    state.apply(event)
    news.append(event)
    if isinstance(event.payload, _PROGRESS) and not (state.turn and state.turn.ending):
        log.update(takeovers=0)


def _show_hold(scene: Scene) -> None:
    reason = scene.held.reason if scene.held else ""
    needs_code = bool(scene.held and scene.held.needs_code)
    starts_the_clock = needs_code and scene.state.lacks_code_since is None
    if starts_the_clock or (reason and reason != scene.log.session.held_for):
        scene.log.append(events.SessionHeld(reason=reason, needs_code=needs_code))
    scene.log.update(held_for=reason)


def _release(scene: Scene) -> None:
    due_at = scene.held.until if scene.held else None
    if scene.draining:
        due_at = clock.now()
        wake.wake_on_commit(scene.log.session.id)
    lease.release(scene.log, scene.state, due_at=due_at)
