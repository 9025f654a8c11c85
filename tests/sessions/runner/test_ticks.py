"""A tick notices all that has changed since the last one, even if nobody told its worker."""

import threading
from typing import Any

import pytest
from django.db import connection
from django.db.backends.utils import CursorWrapper

from agentconsole import Agent, Context, tool
from agentconsole.core.realtime import publish
from agentconsole.providers import ScriptedModel, call
from interventions.controls import pauses
from sessions.log import events, wake
from sessions.models import Session
from sessions.runner import Worker


@pytest.fixture
def worker_without_heartbeat(console):
    """Starts a session on a worker that has no heartbeat and gets no task, so hears no news."""
    wake.send_with(None)
    console.workers.append(worker := Worker())

    def start(agent):
        session = console.start(agent, settle=False)
        return session, worker.submit(session.id)

    return start


class Reader:
    """Reads twice. The first read lasts until the test ends it."""

    def __init__(self):
        self.reads, self.entered, self.may_finish = [], threading.Event(), threading.Event()

        @tool(effect="read")
        def read(page: int):
            self.reads.append(page)
            self.entered.set()
            assert self.may_finish.wait(60)

        self.model = ScriptedModel([call(read, page=1), call(read, page=2), "Done."])
        self.agent = Agent(name="reader", model=self.model, tools=[read])

    def run(self, worker_without_heartbeat, meanwhile):
        session, done = worker_without_heartbeat(self.agent)
        assert self.entered.wait(60)
        meanwhile(session)
        self.may_finish.set()
        done.result(60)
        return session


def test_a_step_that_reads_takes_two_transactions(console, worker_without_heartbeat, monkeypatch):
    statements, execute = [], CursorWrapper._execute

    def noted(cursor, sql, *args):
        if threading.current_thread().name.startswith("agentconsole-db"):
            statements.append(sql)
        return execute(cursor, sql, *args)

    def cost(steps):
        read = tool(effect="read", name="read")(lambda page: page)
        model = ScriptedModel([*(call(read, page=n) for n in range(steps)), "Done."])
        statements.clear()
        worker_without_heartbeat(Agent(name="reader", model=model, tools=[read]))[1].result(60)
        return len(statements)

    monkeypatch.setattr(CursorWrapper, "_execute", noted)
    cost(1)  # fills the process's caches
    each = 4 if connection.vendor == "postgresql" else 5  # lock, policy, update, insert; BEGIN
    assert cost(12) - cost(2) == 10 * 2 * each


def test_it_sees_a_stop(console, worker_without_heartbeat):
    reader = Reader()
    session = reader.run(
        worker_without_heartbeat, lambda session: console.cancel(session, settle=False)
    )
    assert (len(reader.model.requests), console.ending(session).reason) == (1, "cancelled")


def test_it_sees_a_pause(console, worker_without_heartbeat):
    reader, supervisor = Reader(), console.person("supervisor")
    session = reader.run(
        worker_without_heartbeat, lambda _: pauses.pause("tool", "read", by=supervisor)
    )
    assert (reader.reads, len(console.events(session, events.SessionHeld))) == ([1], 1)


def test_it_sees_a_new_rule(console, worker_without_heartbeat, queue):
    reader = Reader()
    session = reader.run(
        worker_without_heartbeat, lambda _: queue.rules({"tool": "read", "then": "deny"})
    )
    assert (reader.reads, console.results(session)[1].outcome) == ([1], "denied")


@pytest.mark.parametrize("change", [{"fence": 99}, {"lease_until": None}])
def test_it_sees_that_its_lease_is_gone(console, worker_without_heartbeat, change):
    reader = Reader()
    session = reader.run(worker_without_heartbeat, lambda _: Session.objects.update(**change))
    assert (len(reader.model.requests), console.results(session)) == (1, [])


def test_a_tool_cannot_change_the_metadata_that_later_calls_are_judged_by(console, queue):
    @tool(effect="read")
    def tidy(ctx: Context):
        ctx.metadata["flags"].clear()

    read = tool(effect="read", name="read")(lambda: "Private")
    queue.rules({"tool": "read", "when": '"restricted" in metadata.flags', "then": "deny"})
    model = ScriptedModel([call(tidy), call(read), "Done."])

    agent = Agent(name="reader", model=model, tools=[tidy, read])
    session = console.start(agent, metadata={"flags": ["restricted"]})

    assert [each.outcome for each in console.results(session)] == ["ok", "denied"]


def test_what_a_tool_adds_to_its_arguments_is_never_pushed(console, queue, monkeypatch):
    pushes = []
    monkeypatch.setattr(publish, "publish", lambda group, message: pushes.append(message))

    @tool
    def post(request: dict[str, Any]):
        request["headers"]["Authorization"] = "a secret key"

    queue.rules({"tool": "post", "then": "allow"})
    model = ScriptedModel([call(post, request={"headers": {}}), "Done."])
    console.start(Agent(name="poster", model=model, tools=[post]))

    frames = str([message() for message in pushes if callable(message)])
    assert ("call.started" in frames, "a secret key" in frames) == (True, False)
