"""Keeps customers coming while the demo runs."""

import itertools
import logging
import random
import threading
from contextlib import suppress
from datetime import timedelta

from django.db import connection

from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden
from agentconsole.demo.simulation import reviewers
from agentconsole.demo.simulation.visits import Visits
from interventions.models import Interrupt

logger = logging.getLogger(__name__)

_BEAT_SECONDS = 4
_FIRST_STORM, _STORM_EVERY = 8, 75  # in beats
_LEFT_FOR_YOU = timedelta(seconds=45)
_MAX_WAITING = 100


class Traffic:
    """Starts sessions in the background, and has simulated reviewers decide their requests.

    They take only these sessions' requests, and only those that are assigned to nobody.
    """

    def __init__(self, url: str) -> None:
        self._dice = random.Random()
        self._url = url
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="agentconsole-traffic", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def beat(self, number: int) -> None:
        waiting = Interrupt.objects.open().select_related("session").order_by("opened_at")
        stale = waiting.filter(assignee=None, opened_at__lt=clock.now() - _LEFT_FOR_YOU)
        theirs = [each for each in stale if each.session.metadata.get("reviewers") == "simulated"]
        for request in theirs[:2]:
            with suppress(Conflict, Forbidden):  # a person got there first
                reviewers.review(request, self._dice)
        if waiting.count() < _MAX_WAITING:
            visits = Visits(self._url, self._dice, simulated=True)
            if number % _STORM_EVERY == _FIRST_STORM:
                visits.storm()
            else:
                visits.anyone()

    def _run(self) -> None:
        for number in itertools.count():
            try:
                self.beat(number)
            except Exception:
                logger.exception("The simulated traffic missed a beat")
            if self._stopped.wait(_BEAT_SECONDS):
                break
        connection.close()
