"""Runs a session and its sub-agents here, and follows their logs until they stop or wait."""

import heapq
import signal
from dataclasses import replace
from uuid import UUID

import click
from django.conf import settings
from django.db.models import Q

from agentconsole.accounts.models import Person
from agentconsole.cli.run.deltas import Deltas
from agentconsole.cli.run.displays import Display, Ending
from agentconsole.cli.run.prompts import Prompter
from agentconsole.core import clock
from agentconsole.core.problems import NotFound
from interventions.models import Interrupt
from interventions.quality.second_opinion import holding
from interventions.requests import deadlines
from sessions import actions
from sessions.log.events import AgentReplied, Event, ModelFailed, TurnFinished
from sessions.log.reading import read_events
from sessions.models import Session, Status
from sessions.runner import Worker

FAILED, WAITING, STOPPED, INTERRUPTED = 1, 3, 4, 130

_POLL_SECONDS = 0.25


class TerminalTurn:
    """Runs and shows one turn.

    It follows the log, so it also works if another process runs the session.
    """

    def __init__(
        self,
        session: Session,
        after: int,
        display: Display,
        prompter: Prompter | None,
        *,
        by: Person,
        waits: bool,
    ) -> None:
        self._id = session.id
        self._display = display
        self._prompter = prompter
        self._by = by
        self._waits = waits
        self._seen = {session.id: after}
        self._attempt_ended = after
        self._finished: TurnFinished | None = None
        self._offered: set[tuple[UUID, int]] = set()
        self._began_at = session.updated_at
        self._worker = Worker()

    def follow(self) -> int:
        """Follow the turn to its end, and return the exit status. Ctrl+C and SIGTERM stop it."""
        on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)
        self._worker.start(sweeps=False)
        try:
            with Deltas(self._id) as deltas:
                try:
                    ending = self._ending(self._until_at_rest(deltas))
                except (KeyboardInterrupt, click.Abort):
                    self._stop()
                    ending = replace(self._ending(self._until_at_rest(deltas)), status=INTERRUPTED)
            self._display.end(ending)
            return ending.status
        finally:
            self._display.close()
            self._worker.drain(settings.CONFIG.drain_seconds)
            signal.signal(signal.SIGTERM, on_sigterm)

    def _stop(self) -> None:
        actions.cancel(self._id, by=self._by)
        self._prompter, self._waits = None, False
        self._display.note("Stopping. A write that is running is left to finish.")

    def _until_at_rest(self, deltas: Deltas) -> list[Session]:
        while True:
            family = self._catch_up()
            if not any(map(_is_busy, family)):
                if self._offer_a_request(family):
                    continue
                is_at_rest = not self._waits or family[0].status in (Status.IDLE, Status.FAILED)
                if not holding.answer_here(family) and is_at_rest:
                    return family
                if any(_is_overdue(each) for each in _open_requests(family)):
                    deadlines.sweep()  # no other process need be running
            while delta := deltas.next(_POLL_SECONDS):
                if delta["data"]["after"] > self._seen[self._id]:
                    self._catch_up()
                if delta["data"]["after"] >= self._attempt_ended:
                    self._display.delta(delta)

    def _catch_up(self) -> list[Session]:
        """Show the new events, and run what is due. Return the session and then its sub-agents."""
        family = self._family()
        logs = [
            [
                (event, session)
                for event in read_events(session.id, after=seen, through=session.last_seq)
            ]
            for session in family
            if (seen := self._seen[session.id]) < session.last_seq
        ]
        for event, session in heapq.merge(*logs, key=lambda pair: pair[0].at):
            self._seen[session.id] = event.seq
            if session.id == self._id:
                self._note(event)
            self._display.event(event, session)
        for session in filter(_is_unattended, family):
            self._worker.submit(session.id)
        return family

    def _family(self) -> list[Session]:
        while True:
            related = Session.objects.filter(Q(id__in=self._seen) | Q(parent_id__in=self._seen))
            family = list(related.defer("checkpoint").order_by("depth", "created_at"))
            if not family:
                raise NotFound("The session has been erased.")
            if all(each.id in self._seen for each in family):
                return family
            for each in family:  # an earlier turn's sub-agent has nothing new to show
                is_earlier = each.created_at < self._began_at
                self._seen.setdefault(each.id, each.last_seq if is_earlier else 0)

    def _note(self, event: Event) -> None:
        if isinstance(event.payload, AgentReplied | ModelFailed | TurnFinished):
            self._attempt_ended = event.seq
        if isinstance(event.payload, TurnFinished):
            self._finished = event.payload

    def _offer_a_request(self, family: list[Session]) -> bool:
        """Prompt for one open request, and return True if there was one.

        Each revision is offered once, since a request that stays open needs somebody else.
        """
        if self._prompter is None:
            return False
        for request in _open_requests(family):
            if (request.id, request.revision) not in self._offered:
                self._display.close()
                self._offered.add((request.id, self._prompter.offer(request)))
                return True
        return False

    def _ending(self, family: list[Session]) -> Ending:
        session, requests = family[0], _open_requests(family)
        if requests or session.status in (Status.WAITING, Status.RUNNING):
            status = WAITING
        elif session.status == Status.FAILED:
            status = FAILED
        else:
            status = 0 if self._finished and self._finished.reason == "completed" else STOPPED
        return Ending(status, session, requests, self._finished.text if self._finished else "")


def _open_requests(family: list[Session]) -> list[Interrupt]:
    found = Interrupt.objects.open().filter(session__in=family)
    return list(found.order_by("opened_at", "opened_seq"))


def _is_unattended(session: Session) -> bool:
    now = clock.now()
    is_leased = session.lease_until is not None and session.lease_until > now
    return session.due_at is not None and session.due_at <= now and not is_leased


def _is_busy(session: Session) -> bool:
    """Return True if a session is running. A paused one is waiting for a person, so it is not."""
    is_due = session.due_at is not None and session.due_at <= clock.now()
    is_held = bool(session.held_for) and session.lease_until is None and not is_due
    return session.status == Status.RUNNING and not is_held


def _is_overdue(request: Interrupt) -> bool:
    due_at = request.deadline_at
    return due_at is not None and due_at <= clock.now() and not request.deadline_missed
