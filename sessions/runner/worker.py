"""Hosts the runs of one process, keeps their leases, and sweeps for work that nobody has.

Sessions that wait for a slot are queued only in the database, where any worker can find them.
"""

import logging
import threading
import time
from concurrent.futures import Future
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from agentconsole.core import clock, jobs
from sessions import ports, registry
from sessions.models import Session
from sessions.runner import lease
from sessions.runner.database import Database
from sessions.runner.run import Run
from sessions.runner.slots import Slots, is_crowded

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2  # how soon a run notices a stop that another process stored
_SWEEP_SECONDS = 1.0
_JOB_DRAIN_SECONDS = 2.0  # a job that takes longer is run again when its lease ends
_LEAVE_TO_OTHERS = timedelta(seconds=5)


class Worker:
    def __init__(self) -> None:
        registry.agents()
        self._database = Database()
        self._capacity: int = settings.CONFIG.concurrency
        self._changed = threading.Condition()
        self._runs: dict[UUID, Run] = {}
        self._agents: dict[UUID, str] = {}  # of the runs that the dispatcher began
        self._backlog: Future[None] | None = None  # done once no session waits for a slot
        self._again: set[UUID] = set()
        self._late: set[Future[None]] = set()
        self._left_at: dict[UUID, datetime] = {}  # sessions whose code this worker lacks
        self._renewed_at = 0.0
        self._draining = False
        self._periodic: list[jobs.Periodic] = []
        self._jobs = jobs.JobRunner(_SWEEP_SECONDS)
        self._dispatcher = jobs.Periodic("dispatcher", self._dispatch, None, delay=None)
        self._dispatcher.start()

    def start(self, *, sweeps: bool = True) -> None:
        """Start the heartbeat, the sweeps and the job queue, each on threads of its own."""
        length = lease.length().total_seconds()
        self._periodic = [
            jobs.Periodic("heartbeat", self._heartbeat, min(_WATCH_SECONDS, length / 4))
        ]
        if sweeps:
            seconds = min(_SWEEP_SECONDS, length)
            every_sweep = [self._dispatcher.wake, *ports.sweeps]
            for number, sweep in enumerate(every_sweep):
                # They start spread out, so that they do not all need a connection at once.
                delay = seconds * number / len(every_sweep)
                name = f"sweep-{sweep.__module__}"
                self._periodic.append(jobs.Periodic(name, sweep, seconds, delay=delay))
            self._jobs.start()
        for periodic in self._periodic:
            periodic.start()

    def submit(self, session_id: UUID | str) -> Future[None]:
        """Run a session as soon as there is a slot for it, and return a future. This never blocks.

        The future is done when the session waits or is idle, or at once if this worker already has
        it. On a crowded worker, it is done only when all sessions have had their turn.
        """
        session_id = UUID(str(session_id))
        with self._changed:
            if run := self._runs.get(session_id):
                self._again.add(session_id)  # the run may have read the log for the last time
                run.nudge()
            if run or self._draining:
                done = _new_future()
                done.set_result(None)
                return done
            if not is_crowded(self._capacity, len(self._runs)):
                return self._begin(session_id)
            self._backlog = self._backlog or _new_future()
            self._dispatcher.wake()
            return self._backlog

    def sweep(self) -> list[Future[None]]:
        """Run every sweep and due job once on this thread, for tests that move the clock."""
        for sweep in ports.sweeps:
            jobs.log_errors(sweep)
        jobs.run_due()
        return self._dispatch()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._runs or self._backlog or self._late)

    def slots(self) -> Slots:
        with self._changed:
            agents = [self._agent_of(run) for run in self._runs.values()]
        return Slots(self._capacity, agents, is_shared=len(registry.agents()) > 1)

    def drain(self, seconds: float) -> bool:
        """Stop starting work, let writes finish and release the leases.

        Return False on a timeout.
        """
        with self._changed:
            self._draining = True
            if backlog := self._backlog:
                self._backlog = None
                backlog.set_result(None)
            for run in self._runs.values():
                run.draining = True
                run.nudge()
            is_drained = self._changed.wait_for(lambda: self.is_idle, seconds)
        for periodic in (self._dispatcher, *self._periodic):
            periodic.stop()
        self._jobs.stop(min(seconds, _JOB_DRAIN_SECONDS))
        if is_drained:
            self._database.close()
        return is_drained

    def _begin(
        self, session_id: UUID, done: Future[None] | None = None, *, is_decided: bool = False
    ) -> Future[None]:
        done = done or _new_future()
        run = Run(session_id, self._database, self._keep, is_decided=is_decided)
        self._runs[session_id] = run
        run.over.add_done_callback(partial(self._end, session_id, done))
        run.begin()
        return done

    def _end(self, session_id: UUID, done: Future[None], _: object) -> None:
        with self._changed:
            was_crowded = is_crowded(self._capacity, len(self._runs))
            last = self._runs.pop(session_id).commits.last
            self._agents.pop(session_id, None)
            if last and last.tick.held and last.tick.held.needs_code:
                self._left_at[session_id] = clock.now()
            is_wanted_again = session_id in self._again and not self._draining
            self._again.discard(session_id)
            if not is_wanted_again:
                done.set_result(None)
            elif is_crowded(self._capacity, len(self._runs)):
                done.set_result(None)  # it waits its turn in the database, like any other
            else:
                self._begin(session_id, done)
            if was_crowded or (self._backlog and not self._runs):
                self._dispatcher.wake()
            self._changed.notify_all()

    def _agent_of(self, run: Run) -> str | None:
        last = run.commits.last
        return last.tick.log.session.agent if last else self._agents.get(run.session_id)

    def _keep(self, late: Future[None]) -> None:
        with self._changed:
            self._late.add(late)
        late.add_done_callback(self._forget)

    def _forget(self, late: Future[None]) -> None:
        if error := late.exception():
            logger.error("A write's late result could not be recorded", exc_info=error)
        with self._changed:
            self._late.remove(late)
            self._changed.notify_all()

    def _dispatch(self) -> list[Future[None]]:
        """Give the free slots to due sessions: the decided ones first, and then the oldest."""
        with self._changed:
            since = clock.now() - _LEAVE_TO_OTHERS
            self._left_at = {key: at for key, at in self._left_at.items() if at > since}
            skipped, was_idle = set(self._left_at), not self._runs
        begun: list[Future[None]] = []
        while not self._draining and (slots := self.slots()).free:
            due = _next_in_line(slots, skipped)
            with self._changed:
                begun += self._begin_admitted(due)
            if len(due) < slots.free or len(skipped) > 2 * self._capacity:
                break
            skipped.update(session_id for session_id, _, _ in due)
        with self._changed:
            if was_idle and not (begun or self._runs) and (backlog := self._backlog):
                self._backlog = None
                backlog.set_result(None)
        return begun

    def _begin_admitted(self, due: list[tuple[UUID, str, bool]]) -> list[Future[None]]:
        slots, begun = self.slots(), []
        for session_id, agent, is_decided in due:
            if run := self._runs.get(session_id):
                run.nudge()  # its lease may have run out
            elif not self._draining and slots.admits(agent, is_decided=is_decided):
                slots.take(agent)
                self._agents[session_id] = agent
                begun.append(self._begin(session_id, is_decided=is_decided))
        return begun

    def _heartbeat(self) -> None:
        leased = {run: last for run in self._runs.copy().values() if (last := run.commits.last)}
        if not leased:
            return
        fences = {run.session_id: commit.fence for run, commit in leased.items()}
        rows = Session.objects.filter(id__in=fences).values_list("id", "last_seq", "fence")
        stored = {session_id: (seq, fence) for session_id, seq, fence in rows}
        for run, commit in leased.items():
            is_quiet = run.commits.last is commit  # a newer tick has read the log itself
            if is_quiet and stored.get(run.session_id) != (commit.tick.state.seq, commit.fence):
                run.nudge()
        if time.monotonic() - self._renewed_at >= lease.length().total_seconds() / 4:
            lease.renew(fences)
            self._renewed_at = time.monotonic()


def _next_in_line(slots: Slots, skipped: set[UUID]) -> list[tuple[UUID, str, bool]]:
    is_full = Q(agent__in=slots.full_agents(), is_decided=False)
    is_full |= Q(agent__in=slots.full_agents(is_decided=True))
    due = lease.claimable().exclude(is_full).exclude(id__in=skipped)
    return list(due.values_list("id", "agent", "is_decided")[: slots.free])


def _new_future() -> Future[None]:
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future
