"""Drives one session while this process holds its lease. Lives on the worker's loop."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from agentconsole.core import clock
from agentconsole.core.problems import NotFound
from sessions import events, registry, wake
from sessions.events import Event
from sessions.log import Log, locked_log
from sessions.runner import lease, results, tick
from sessions.runner.activity import Activity
from sessions.runner.database import Database
from sessions.runner.reports import Ended, Report
from sessions.runner.scene import Scene
from sessions.runner.thought import Memory
from sessions.state import checkpoint
from sessions.state.fold import State

logger = logging.getLogger(__name__)

_PROGRESS = (events.AgentReplied, events.CallFinished, events.TurnFinished)


@dataclass(frozen=True)
class _Committed:
    scene: Scene
    events: list[Event]
    fence: int
    is_released: bool


class Run:
    def __init__(
        self, session_id: UUID, database: Database, spawn: Callable[[asyncio.Future[None]], None]
    ) -> None:
        self.session_id = session_id
        self.memory = Memory(session_id, database)
        self.fence: int | None = None
        self.seen = 0
        self.draining = False
        self._database, self._spawn = database, spawn
        self._loop = asyncio.get_running_loop()
        self._state: State | None = None
        self._activity = Activity()
        self._reports: list[Report] = []
        self._has_news = asyncio.Event()
        self._is_over = False

    async def drive(self) -> None:
        try:
            while await self._tick():
                pass
        except (lease.NotOurs, NotFound):
            pass
        except Exception:
            logger.exception("A tick failed")
            with suppress(lease.NotOurs, NotFound):
                await self._database.persist(self._back_off)
        finally:
            self._leave()

    def nudge(self) -> None:
        self._has_news.set()

    def post(self, report: Report) -> None:
        """From any thread."""
        self._loop.call_soon_threadsafe(self._receive, report)

    def later(self, seconds: float | None, then: Callable[[], None]) -> Callable[[], None]:
        if seconds is None:
            return lambda: None
        timer = self._loop.call_later(seconds, then)
        return partial(self._cancel_timer, timer)

    def _cancel_timer(self, timer: asyncio.TimerHandle) -> None:
        self._loop.call_soon_threadsafe(timer.cancel)

    def _receive(self, report: Report) -> None:
        if self._is_over:
            self._receive_late(report)
        else:
            self._reports.append(report)
            self.nudge()

    async def _tick(self) -> bool:
        self._has_news.clear()
        reports = list(self._reports)
        done = await self._database.persist(partial(self._transact, reports))
        del self._reports[: len(reports)]
        self.fence, self.seen, self._activity = (
            done.fence,
            done.scene.state.seq,
            done.scene.activity,
        )
        self.memory.note(done.events)
        # A process that was frozen after its commit must not start what it had planned.
        if not done.is_released and lease.is_running_out(done.scene.log.session):
            await self._database.persist(self._check_lease)
        for effect in done.scene.effects:
            effect()
        if not done.is_released:
            held = done.scene.held
            seconds = (held.until - clock.now()).total_seconds() if held else None
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._has_news.wait()
        return not done.is_released

    def _transact(self, reports: Sequence[Report]) -> _Committed:
        # Put back only after the commit: a failure leaves it ahead of the log.
        state, self._state = self._state, None
        with locked_log(self.session_id, wakes=False) as log:
            fence = self._hold(log)
            if state is None:
                state, news = checkpoint.load(log.session), []
                self.memory = Memory(self.session_id, self._database)
            else:
                news = checkpoint.catch_up(state, log.session)
            log.on_append = partial(_follow, log, state, news)
            agent = registry.agents().get(log.session.agent)
            scene = Scene(log, state, self._activity.copy(), agent, self, self.draining)
            tick.play(scene, reports)
            _show_hold(scene)
            is_released = not scene.activity.is_busy
            if is_released:
                self._release(scene)
        self._state = state
        return _Committed(scene, news, fence, is_released)

    def _hold(self, log: Log) -> int:
        if self.fence is None:
            return lease.take(log)
        lease.check(log, self.fence)
        return self.fence

    def _release(self, scene: Scene) -> None:
        due_at = scene.held.until if scene.held else None
        if self.draining:
            due_at = clock.now()
            wake.wake_on_commit(self.session_id)
        lease.release(scene.log, scene.state, due_at=due_at)

    def _check_lease(self) -> None:
        with locked_log(self.session_id) as log:
            self._hold(log)

    def _back_off(self) -> None:
        """Counted as a takeover, so that a fault that stays ends the turn visibly."""
        with locked_log(self.session_id) as log:
            self._hold(log)
            count = min(log.session.takeovers + 1, 60)
            due_at = clock.now() + timedelta(seconds=count)
            log.update(lease_until=None, takeovers=count, due_at=due_at)

    def _leave(self) -> None:
        self._is_over = True
        activity = self._activity
        if activity.thought:
            activity.thought.cancel()
        for body in set(activity.bodies.values()):
            body.abandon(interrupt=False)
        for report in [*activity.leaving, *self._reports]:
            self._receive_late(report)

    def _receive_late(self, report: Report) -> None:
        if isinstance(report, Ended) and report.is_write:
            self._spawn(asyncio.ensure_future(self._record_late(report)))

    async def _record_late(self, ended: Ended) -> None:
        def record() -> None:
            with suppress(NotFound), locked_log(self.session_id) as log:
                results.record_late(log, checkpoint.follow(log), ended)

        await self._database.persist(record)


def _follow(log: Log, state: State, news: list[Event], event: Event) -> None:
    state.apply(event)
    news.append(event)
    if isinstance(event.payload, _PROGRESS) and not (state.turn and state.turn.ending):
        log.update(takeovers=0)


def _show_hold(scene: Scene) -> None:
    reason = scene.held.reason if scene.held else ""
    if reason and reason != scene.log.session.held_for:
        scene.log.append(events.SessionHeld(reason=reason))
    scene.log.update(held_for=reason)
