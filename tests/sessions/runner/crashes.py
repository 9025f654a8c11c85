"""A worker that dies at a chosen commit, and the check that the promise held."""

import threading
from collections import Counter

from django.db import transaction

from sessions import events
from sessions.runner import Worker, lease


class Doomed(Worker):
    """Lives through `commits` transactions, then dies just before or just after the next."""

    def __init__(self, commits, *, after):
        super().__init__()
        self.commits, self.after, self.is_dead = commits, after, False
        run = self._database.run
        self._database.run = lambda work: run(lambda: self._mortal(work))

    def _mortal(self, work):
        if self.is_dead:
            raise lease.NotOurs
        self.commits -= 1
        self.is_dead = self.commits < 0
        with transaction.atomic():
            result = work()
            if self.is_dead and not self.after:
                raise lease.NotOurs
        if self.is_dead:
            raise lease.NotOurs
        return result

    def _keep(self, late_result):
        if self.is_dead:
            late_result.cancel()
        else:
            super()._keep(late_result)


def wait_for_tools():
    """A dead worker's threads live on here, like requests that were already on the wire."""
    for thread in threading.enumerate():
        if thread.name == "agentconsole-tool":
            thread.join(60)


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
