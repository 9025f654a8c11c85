import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from agentconsole import Agent, tool
from agentconsole.monitoring.heartbeat import HeartbeatWriter
from agentconsole.monitoring.metrics import exposition
from agentconsole.providers import ScriptedModel, call
from sessions.log import wake
from sessions.models import Session
from sessions.runner import database
from sessions.runner.commits import Commits
from sessions.runner.slots import Slots
from sessions.runner.tools import stuck_threads
from tests.harness.programs import wait_until


class Floor:
    """An agent whose read hangs until it is released, and one that pays."""

    def __init__(self, console, timeout=300):
        self.ran, self.release = [], threading.Semaphore(0)

        @tool(effect="read", timeout=timeout)
        def hang() -> str:
            self.ran.append("hang")
            return str(self.release.acquire(timeout=60))

        @tool
        def pay() -> str:
            self.ran.append("pay")
            return "Paid"

        for name, only in (("hanger", hang), ("payer", pay)):
            console.add(Agent(name=name, model=ScriptedModel([call(only), "Done."]), tools=[only]))


@pytest.fixture
def with_slots(console, settings, monkeypatch):
    def resize(count):
        monkeypatch.setattr(settings.CONFIG, "concurrency", count)
        console.worker = console.new_worker()

    return resize


def test_an_agent_whose_reads_hang_leaves_room_for_the_others(console, with_slots):
    with_slots(6)
    floor = Floor(console)
    hung = [console.start("hanger", settle=False) for _ in range(12)]
    wait_until(lambda: len(floor.ran) == 5)

    paying = console.start("payer", settle=False)
    console.decide(console.request(paying), settle=False)
    wait_until(lambda: console.status(paying) == "idle")

    assert floor.ran == ["hang"] * 5 + ["pay"]
    floor.release.release(12)
    console.settle()
    assert {console.status(each) for each in hung} == {"idle"}


def test_a_session_that_a_person_has_decided_gets_the_next_slot(console, with_slots):
    with_slots(1)
    floor = Floor(console)
    paying = console.start("payer")
    for _ in range(3):
        console.start("hanger", settle=False)
    wait_until(lambda: floor.ran)

    console.decide(console.request(paying), settle=False)
    floor.release.release(3)
    console.settle()

    assert floor.ran == ["hang", "pay", "hang", "hang"]
    assert not Session.objects.filter(is_decided=True).exists()


def test_a_decided_session_ticks_before_the_runs_that_were_waiting_to(
    console, with_slots, monkeypatch
):
    floor = Floor(console)
    paying = console.start("payer")
    monkeypatch.setattr(database, "_MAX_THREADS", 1)
    with_slots(8)
    ticked, go_on, make = [], threading.Event(), Commits.make

    def noted(self, *args, **options):
        assert go_on.wait(60)
        commit = make(self, *args, **options)
        ticked.append(commit.tick.log.session.agent)
        return commit

    monkeypatch.setattr(Commits, "make", noted)
    for _ in range(4):
        console.start("hanger", settle=False)
    console.decide(console.request(paying), settle=False)
    wait_until(lambda: "payer" in console.worker.slots().by_agent)
    go_on.set()
    floor.release.release(4)
    console.settle()

    assert "payer" in ticked[:2]  # one tick had already begun


def test_the_sweeper_looks_past_the_backlog_of_an_agent_that_has_its_share(console, with_slots):
    with_slots(3)
    floor = Floor(console)
    wake.send_with(None)
    for _ in range(10):
        console.start("hanger", settle=False)
    paying = console.start("payer", settle=False)

    console.worker.sweep()

    assert console.request(paying).tool == "pay"
    assert console.worker.slots().by_agent["hanger"] == 2
    floor.release.release(10)


def test_each_agent_that_fills_up_leaves_slots_to_the_next():
    slots = Slots(256, [], is_shared=True)
    for agent in "abc":
        while slots.admits(agent):
            slots.take(agent)
    assert (slots.by_agent, slots.free) == ({"a": 205, "b": 41, "c": 8}, 2)


def test_an_agent_at_its_share_still_has_room_for_its_decided_sessions():
    slots = Slots(256, ["a"] * 205, is_shared=False)
    assert (slots.admits("a"), slots.admits("a", is_decided=True)) == (False, True)


def test_a_tool_whose_timed_out_calls_pile_up_waits_for_them(console, settings, monkeypatch):
    monkeypatch.setattr(settings.CONFIG.limits, "stuck_threads", 2)
    floor = Floor(console, timeout=0.01)
    first, _, third = (console.start("hanger") for _ in range(3))
    console.decide(console.request(console.start("payer")))
    HeartbeatWriter(console.worker.slots).beat()

    assert [each.outcome for each in console.results(first)] == ["timeout"]
    assert "earlier calls of hang" in third.held_for
    assert sorted(floor.ran) == ["hang", "hang", "pay"]
    families = text_string_to_metric_families(exposition(console.person("auditor")).decode())
    (stuck,) = (each.samples for each in families if each.name == "agentconsole_stuck_threads")
    assert [each.value for each in stuck if each.labels["agent"] == "hanger"] == [2]

    floor.release.release(3)
    wait_until(lambda: not stuck_threads.hold("hanger", "hang"))
    console.advance(11)
    assert console.status(third) == "idle"
