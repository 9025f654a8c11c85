import threading

from agentconsole import Agent, tool
from agentconsole.providers import ScriptedModel, call
from sessions import wake
from sessions.runner import timers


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

    timers.later(0, set_the_others)

    assert done.wait(60)
    assert fired == []
