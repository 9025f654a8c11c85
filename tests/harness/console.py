"""The console in the test's own process: the real runner, gate and database, and no server."""

from datetime import timedelta
from unittest import mock

import pytest

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.core import clock, jobs
from interventions.models import Interrupt
from interventions.requests import decisions
from sessions import actions, registry
from sessions.log import events, wake
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.runner import Worker, lease
from tests.harness.programs import wait_until


class Console:
    def __init__(self):
        self._agents = []
        self._runs = []
        self.workers = []
        self.worker = self.new_worker()
        wake.send_with(self.wake)

    def new_worker(self):
        worker = Worker()
        worker.start(sweeps=False)
        self.workers.append(worker)
        return worker

    def wake(self, session_id):
        self._runs.append(self.worker.submit(session_id))

    def add(self, agent):
        registry.register(agent)
        self._agents += [agent, *agent.sub_agents]
        return agent

    def person(self, name="operator", role=None, **profile):
        """Made on first use. The role defaults to the name, less any digits at its end."""
        known = Person.objects.filter(user__username=name).first()
        return known or people.add_person(name, role or name.rstrip("0123456789"), **profile)

    def start(self, agent, message="Hello", *, by=None, settle=True, **options):
        name = agent if isinstance(agent, str) else self.add(agent).name
        session = actions.start_session(name, message, by=by or self.person("service"), **options)
        return self.settle(session) if settle else session

    def send(self, session, text, *, by=None, settle=True, **options):
        actions.send_message(session.id, text, by=by or self.person("supervisor"), **options)
        return self.settle(session) if settle else session

    def cancel(self, session, *, settle=True):
        actions.cancel(session.id, by=self.person("supervisor"))
        return self.settle(session) if settle else session

    def settle(self, session=None):
        """Wait until every session is waiting, held or idle. Refreshes and returns `session`."""
        while True:
            while self._runs:
                self._runs.pop().result(60)
            wait_until(lambda: self.worker.is_idle)
            for session_id in lease.due_and_unleased(100):
                self.wake(session_id)
            if not self._runs:
                break
        if session:
            session.refresh_from_db()
        return session

    def advance(self, seconds):
        """Move the clock, then let the timers and the sweeper act on it."""
        clock.offset += timedelta(seconds=seconds)
        self._runs += self.worker.sweep()
        self.settle()

    def events(self, session, kind=None):
        """The payloads, oldest first."""
        return [each.payload for each in read_events(session.id, types=kind and [kind])]

    def results(self, session):
        return [each for each in self.events(session, events.CallFinished) if each.kind == "tool"]

    def ending(self, session):
        return self.events(session, events.TurnFinished)[-1]

    def status(self, session):
        return Session.objects.get(id=session.id).status

    def requests(self, session=None, status="open"):
        """Oldest first."""
        found = Interrupt.objects.order_by("opened_at", "opened_seq")
        found = found.filter(status=status) if status else found
        return list(found.filter(session_id=session.id) if session else found)

    def request(self, session=None):
        """The one open request, once there is one."""
        (only,) = wait_until(lambda: self.requests(session))
        return only

    def decide(self, request, action="approve", *, by=None, settle=True, **options):
        person = by if isinstance(by, Person) else self.person(by or "operator")
        decided = decisions.decide(request.id, action, by=person, **options)
        if settle:
            self.settle()
        return decided

    def close(self):
        wake.send_with(None)
        for worker in self.workers:
            worker.drain(10)
        for agent in self._agents:
            registry.unregister(agent.name)


@pytest.fixture(autouse=True)
def _forget_agents():
    """Forget the agents that a test left behind, which would change the next test's results."""
    with mock.patch.dict(registry._agents):
        yield


@pytest.fixture
def console(db):
    running = Console()
    yield running
    running.close()


@pytest.fixture
def start_job_runner(db):
    """Starts real job threads. Unless told otherwise they never poll, and so need a wake-up."""
    runners = []

    def start(poll_seconds=3600):
        runners.append(jobs.JobRunner(poll_seconds))
        runners[-1].start()
        return runners[-1]

    yield start
    for runner in runners:
        runner.stop(30)
