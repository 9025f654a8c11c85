"""Gives a new demo a past, by running its agents with the clock turned back."""

import random
from collections import deque
from concurrent.futures import Future
from datetime import timedelta

from rich.console import Console
from rich.progress import track

from agentconsole.core import clock, jobs
from agentconsole.demo.simulation import reviewers, spot_checks
from agentconsole.demo.simulation.visits import Visits
from interventions.models import Interrupt
from interventions.quality.second_opinion.costs import COUNT_COST
from interventions.quality.second_opinion.job import SECOND_OPINION
from sessions.log import wake
from sessions.models import Session
from sessions.runner import Worker

SPAN = timedelta(days=7)
_RECENT = timedelta(hours=1)  # left free for the requests that are still waiting
_MAX_DECISIONS = 8  # in one session


class _Simulation:
    """A runner, and a clock that moves only forwards and only while nothing runs."""

    def __init__(self) -> None:
        self.worker = Worker()
        self._runs: deque[Future[None]] = deque()
        wake.send_with(lambda session_id: self._runs.append(self.worker.submit(session_id)))

    def settle(self) -> None:
        while self._runs:
            self._runs.popleft().result()
            if not self._runs:
                jobs.run_due(SECOND_OPINION, COUNT_COST)

    def skip_to(self, ago: timedelta) -> None:
        self.settle()
        clock.offset = max(clock.offset, -ago)


def play(url: str, sessions: int) -> None:
    """Run this many sessions to their end, then leave a few requests waiting."""
    sim, dice = _Simulation(), random.Random(7)
    try:
        spot_checks.start_drawing()
        _finished_sessions(sim, Visits(url, dice, simulated=True), sessions, dice)
        spot_checks.check_all()
        _waiting_requests(sim, Visits(url, dice, simulated=False))
        sim.settle()
    finally:
        sim.worker.drain(10)
        wake.send_with(None)
        clock.offset = timedelta()


def _finished_sessions(sim: _Simulation, visits: Visits, count: int, dice: random.Random) -> None:
    ages = sorted((_RECENT + (SPAN - _RECENT) * dice.random() for _ in range(count)), reverse=True)
    terminal = Console(stderr=True)
    quiet = not terminal.is_terminal
    for age in track(ages, "Inventing a week", console=terminal, transient=True, disable=quiet):
        sim.skip_to(age)
        waiting = Interrupt.objects.open().filter(session=visits.anyone())
        sim.settle()
        for _ in range(_MAX_DECISIONS):
            if (request := waiting.first()) is None:
                break
            review_time = timedelta(seconds=min(dice.lognormvariate(4, 0.9), 900))
            sim.skip_to(max(-clock.offset - review_time, _RECENT))
            if not reviewers.review(request, dice):
                break
            sim.settle()


def _waiting_requests(sim: _Simulation, visits: Visits) -> None:
    def minutes_ago(minutes: float) -> None:
        sim.skip_to(timedelta(minutes=minutes))

    def approve_once(session: Session) -> None:
        minutes_ago(-clock.offset.total_seconds() / 60 - 1)
        reviewers.approve(Interrupt.objects.open().get(session=session))

    minutes_ago(52)
    visits.credit("Ada Okoro", income_document="N3t p@y: $#,2~0 (scan smudged)")
    minutes_ago(47)  # the script cancels the order, a rule allows it, and a spot check shows it
    visits.shop("Could I still cancel today's order next week? I want it for now.", "Dara Quill")
    minutes_ago(44)  # the same rule would allow this too, but the second opinion objects
    visits.shop("I nearly cancelled today's order, but please don't cancel it.", "Femi Sato")
    minutes_ago(41)
    visits.shop("That speaker is cheaper at another shop. Do you price match?", "Tomas Reyl")
    minutes_ago(34)
    visits.credit("Bruno Varga")
    minutes_ago(28)
    visits.shop("Please cancel the parcel that has just shipped.", "Elif Moreau", order=10496)
    minutes_ago(24)
    visits.shop("I have moved. Please send it to 4 Harbour Lane, Exampleton.", "Hana Sato")
    minutes_ago(21)
    visits.storm()
    minutes_ago(19)
    approve_once(visits.shop("It arrived broken. Please replace it.", "Chen Ferro", order=10413))
    minutes_ago(16)
    visits.clinic("I have found a small lump on my neck.", "Noor Quill")
    minutes_ago(12)
    visits.bank("Jonas Werther", unusual=True)
    minutes_ago(10)
    scratched = visits.shop(
        "My new phone arrived with a deep scratch on the screen. What can you do?",
        "Maya Lindqvist",
        skus="AX2-128 CASE-07",
        order=10482,
    )
    minutes_ago(9)
    visits.reply(
        scratched,
        "A refund, please, to my Mastercard this time. The case is fine and I'm happy to keep it.",
    )
    minutes_ago(7)
    visits.screen(7041)
    minutes_ago(5)
    approve_once(
        visits.shop(
            "The laptop is dead. I want a refund.", "Priya Nandan", skus="MER-14", order=10391
        )
    )
    minutes_ago(3)
    visits.shop("I am locked out, and need a new password right now.", "Ivo Ferro")
