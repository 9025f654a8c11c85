import threading
from types import SimpleNamespace
from unittest import mock

import pytest

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from sessions.log import wake
from sessions.models import Session
from sessions.runner import database as database_threads
from sessions.runner import timers
from sessions.runner.database import Database


def test_turns_beyond_a_workers_capacity_wait_for_a_place(console, settings, monkeypatch):
    monkeypatch.setattr(settings.CONFIG, "concurrency", 2)
    wake.send_with(None)
    worker, entered, release = console.new_worker(), threading.Semaphore(0), threading.Event()
    slow = tool(effect="read", name="slow")(lambda: entered.release() or release.wait(60))
    agent = Agent(name="slow", model=ScriptedModel([call(slow), "Done."]), tools=[slow])
    sessions = [console.start(agent, settle=False) for _ in range(3)]

    runs = [worker.submit(session.id) for session in sessions]
    assert [entered.acquire(timeout=60) for _ in range(2)] == [True, True]
    sessions[2].refresh_from_db()
    assert sessions[2].fence == 0

    release.set()
    for run in runs:
        run.result(60)
    assert [console.status(session) for session in sessions] == ["idle"] * 3


def test_a_timer_that_fails_or_is_called_off_holds_up_no_other():
    fired, done = [], threading.Event()

    def set_the_others():
        timers.later(3600, lambda: fired.append("distant"))
        timers.later(0, lambda: fired.append("called off"))()
        timers.later(0, lambda: 1 / 0)
        timers.later(0.01, done.set)

    timers.start()
    timers.later(0, set_the_others)

    assert done.wait(60)
    assert fired == []


def test_work_that_finds_no_thread_is_done_once_there_is_one(console, monkeypatch):
    database, start, refused = Database(), threading.Thread.start, []

    def scarce(thread):
        if thread.name == "agentconsole-db" and len(refused) < 2:
            refused.append(thread)
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", scarce)
    assert (database.persist(Session.objects.count).result(60), len(refused)) == (0, 2)
    database.close()


@pytest.mark.parametrize("waiting", [0, 1])
def test_a_busy_thread_keeps_its_connection_unless_another_waits_for_one(db, monkeypatch, waiting):
    pool = SimpleNamespace(get_stats=lambda: {"requests_waiting": waiting})
    stand_in = mock.MagicMock(**{"__getitem__.return_value.pool": pool})
    monkeypatch.setattr(database_threads, "connections", stand_in)
    database = Database()

    database.persist(lambda: None).result(60)
    database.close()

    assert stand_in.close_all.call_count == 1 + waiting  # once as the thread ends
