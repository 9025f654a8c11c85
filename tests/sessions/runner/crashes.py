"""A worker that dies at a chosen commit, and the check that the promise held."""

import threading
import time
from collections import Counter
from concurrent.futures import wait
from contextlib import nullcontext
from functools import partial
from unittest import mock

import pytest
from django.db import transaction

from agentconsole.runtime import loops
from sessions.log import events
from sessions.runner import Worker, lease, worker
from sessions.runner.run import Run


class Doomed(Worker):
    """Lives through `commits` ticks, then dies just before or just after the next one's commit."""

    def __init__(self, commits, *, after):
        super().__init__()
        self.commits, self.after, self.is_dead = commits, after, False

    def mortal(self, tick, *args, **options):
        if self.is_dead:
            raise lease.LeaseLost
        self.commits -= 1
        if self.commits >= 0:
            return tick(*args, **options)
        self.is_dead = True
        with nullcontext() if self.after else transaction.atomic():
            tick(*args, **options)
            raise lease.LeaseLost

    def _begin(self, *args, **options):
        with mock.patch.object(worker, "Run", partial(_DoomedRun, self)):
            return super()._begin(*args, **options)


class _DoomedRun(Run):
    def __init__(self, doomed, *args, **options):
        super().__init__(*args, **options)
        self.commits.make = partial(doomed.mortal, self.commits.make)
        self._doomed, self._one_at_a_time = doomed, threading.Lock()

    def post(self, report):
        """Each report gets a tick of its own, so that a turn has the same commits every time."""
        with self._one_at_a_time:
            while self._is_ticking and not self._is_over:
                time.sleep(0.001)
            super().post(report)

    def _receive_late(self, report):
        if not self._doomed.is_dead:
            super()._receive_late(report)


@pytest.fixture
def wait_for_tools(monkeypatch):
    """A dead worker's tools live on here, like requests that were already on the wire."""
    started, in_thread = [], loops.in_thread

    def noted(function):
        started.append(done := in_thread(function))
        return done

    def wait_for_tools():
        assert not wait(started, 60).not_done

    monkeypatch.setattr(loops, "in_thread", noted)
    return wait_for_tools


def assert_each_call_has_one_result(log):
    made = [c.id for e in log if isinstance(e, events.AgentReplied) for c in e.calls]
    made += [e.call_id for e in log if isinstance(e, events.CallRequested)]
    finished = [e for e in log if isinstance(e, events.CallFinished) and e.kind != "workflow"]
    assert Counter(e.call_id for e in finished) == Counter(made)
    assert len(set(made)) == len(made)


def look_and_settle(console, request, happened):
    """As a person would settle an unknown outcome: by looking in the back office."""
    finding = {"action": "answer", "value": "paid"} if happened else {"action": "approve"}
    console.decide(request, settle=False, **finding)
