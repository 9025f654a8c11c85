"""Drives one session while this process holds its lease.

A run has no thread of its own. When any thread posts a report or nudges it, one of the database
threads runs a tick and then starts the work that the tick committed. A run has one tick at a time.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from functools import partial
from uuid import UUID

from agentconsole.core import clock
from agentconsole.core.db.database import OUTAGES
from agentconsole.core.logs import current_session
from agentconsole.core.problems import NotFound
from sessions.log.append import locked_log
from sessions.runner import lease, timers
from sessions.runner.commits import Commit, Commits
from sessions.runner.database import Database
from sessions.runner.model.model_call import HistoryCache
from sessions.runner.reports import Ended, Report
from sessions.runner.tools.user_code import record_late
from sessions.state import checkpoint

logger = logging.getLogger(__name__)

# Of a decided session, these go ahead of other runs' ticks. The second follows the tool's check.
_TICKS_TO_START_A_CALL = 2


class Run:
    def __init__(
        self,
        session_id: UUID,
        database: Database,
        keep: Callable[[Future[None]], None],
        *,
        is_decided: bool = False,
    ) -> None:
        self.session_id = session_id
        self.history_cache = HistoryCache(session_id, database)
        self.commits = Commits(session_id, self)
        self.over: Future[None] = Future()
        self.draining = False
        self._database, self._keep = database, keep
        self._urgent_ticks = _TICKS_TO_START_A_CALL if is_decided else 0
        self._context = Context()
        self._context.run(current_session.set, str(session_id))
        self._effects_pending: Commit | None = None
        self._cancel_reminder: Callable[[], None] = lambda: None

        self._lock = threading.Lock()
        self._reports: list[Report] = []
        self._is_nudged = False
        self._is_ticking = True  # so that nothing starts before `begin`
        self._is_over = False

    def begin(self) -> None:
        self._persist(self._work)

    def nudge(self) -> None:
        """Schedule a tick, since someone else may have appended to the log."""
        with self._lock:
            self._is_nudged = True
            self._wake()

    def post(self, report: Report) -> None:
        with self._lock:
            if not self._is_over:
                self._reports.append(report)
                self._wake()
                return
        self._receive_late(report)

    def _wake(self) -> None:
        if not self._is_ticking:
            self._is_ticking = True
            self._persist(self._work)

    def _persist(self, work: Callable[[], None]) -> Future[None]:
        self._urgent_ticks -= 1
        is_urgent = self._urgent_ticks >= 0
        return self._context.copy().run(self._database.persist, work, is_urgent=is_urgent)

    def _work(self) -> None:
        try:
            commit = self._tick()
        except OUTAGES:
            raise
        except (lease.LeaseLost, NotFound):
            self._leave()
        except BaseException:
            logger.exception("A tick failed")
            self._persist(self.commits.back_off).add_done_callback(self._give_up)
        else:
            if commit.is_last:
                self._leave()
            else:
                self._rest()

    def _tick(self) -> Commit:
        commit = self._effects_pending = self._effects_pending or self._commit()
        tick = commit.tick
        # A process that was frozen after its commit must not start what it had planned.
        if not commit.is_last and lease.is_running_out(tick.log.session):
            self.commits.check_lease()
        self._effects_pending = None
        for effect in tick.effects:
            effect()
        self._cancel_reminder()
        if tick.held and not commit.is_last:
            seconds = (tick.held.until - clock.now()).total_seconds()
            self._cancel_reminder = timers.later(seconds, self.nudge)
        return commit

    def _commit(self) -> Commit:
        with self._lock:
            reports, self._is_nudged = list(self._reports), False
        commit = self.commits.make(reports, draining=self.draining)
        with self._lock:
            del self._reports[: len(reports)]
        self.history_cache.note(commit.events)
        return commit

    def _rest(self) -> None:
        with self._lock:
            self._is_ticking = False
            if self._reports or self._is_nudged:
                self._wake()

    def _give_up(self, backed_off: Future[None]) -> None:
        if not isinstance(error := backed_off.exception(), lease.LeaseLost | NotFound | None):
            logger.error("The lease is left to run out", exc_info=error)
        self._leave()

    def _leave(self) -> None:
        with self._lock:
            self._is_over = True
        unapplied = self._reports
        if last := self.commits.last:
            in_flight = last.tick.in_flight
            unapplied = [*in_flight.ended, *unapplied]
            if in_flight.model_call:
                in_flight.model_call.cancel()
            for execution in set(in_flight.executions.values()):
                execution.abandon(interrupt=False)
        for report in unapplied:
            self._receive_late(report)
        self.over.set_result(None)

    def _receive_late(self, report: Report) -> None:
        if isinstance(report, Ended) and report.is_write:
            self._keep(self._persist(partial(self._record_late, report)))

    def _record_late(self, ended: Ended) -> None:
        with suppress(NotFound), locked_log(self.session_id) as log:
            record_late(log, checkpoint.follow(log), ended)
