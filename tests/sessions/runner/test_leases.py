import threading
from datetime import timedelta

import pytest
from django.db import OperationalError

from agentconsole import Context, Text, tool, workflow
from agentconsole.core import clock
from agentconsole.providers import call
from sessions import files, ports
from sessions.log import events, wake
from sessions.models import Session
from sessions.runner import Worker
from sessions.runner.commits import Commits
from tests.harness.programs import wait_until

REFUND = call("refund", order_id="7", amount="50")
LONGER_THAN_A_LEASE = 31


def silent_worker(console):
    """With no heartbeat, as if its process were frozen."""
    console.workers.append(Worker())
    return console.workers[-1]


def lose_tasks():
    wake.send_with(None)


def test_a_task_delivered_many_times_runs_nothing_twice(console, shop):
    session = console.start(shop.agent(REFUND, "Done."))
    lose_tasks()
    console.decide(console.request(), settle=False)

    workers = [console.worker, console.new_worker(), console.new_worker()]
    for done in [worker.submit(session.id) for worker in workers * 4]:
        done.result(60)

    assert (len(shop.refunds), len(shop.model.requests)) == (1, 2)
    assert len(console.events(session, events.TurnFinished)) == 1


def test_the_sweeper_finds_a_session_whose_task_was_lost(console, shop):
    lose_tasks()
    session = console.start(shop.agent("Hello."), settle=False)
    (found,) = console.worker.sweep()
    found.result(60)
    assert (console.status(session), console.worker.sweep()) == ("idle", [])


def test_a_decision_that_lands_while_the_runner_is_still_at_work_is_not_lost(console, shop):
    release = threading.Event()
    slow = tool(effect="read", name="slow")(lambda: release.wait(60))
    session = console.start(shop.agent([REFUND, call("slow")], "Done.", tools=[slow]), settle=False)
    request = console.request()

    lose_tasks()  # the runner must see it by itself
    console.decide(request, settle=False)
    release.set()

    wait_until(lambda: console.status(session) == "idle")
    assert len(shop.refunds) == 1


def test_a_worker_that_lost_its_lease_records_its_result_and_drives_no_further(console, shop):
    session = console.start(shop.agent(REFUND, call("find_order", order_id="7"), "Done."))
    shop.may_finish.clear()
    lose_tasks()
    console.decide(console.request(), settle=False)
    frozen = silent_worker(console).submit(session.id)
    assert shop.entered.wait(60)

    console.advance(LONGER_THAN_A_LEASE)
    assert console.request().kind == "unknown_outcome"
    shop.may_finish.set()
    frozen.result(60)
    wait_until(lambda: console.results(session))

    assert (console.requests(), shop.lookups, len(shop.model.requests)) == ([], [], 1)
    console.settle()
    assert (len(shop.refunds), shop.lookups, console.ending(session).text) == (1, ["7"], "Done.")


def test_a_worker_frozen_between_its_commit_and_the_tool_starts_nothing(
    console, shop, monkeypatch, settings
):
    session = console.start(shop.agent(REFUND, "Done."))
    lose_tasks()
    console.decide(console.request(), settle=False)
    committed, thaw, make = threading.Event(), threading.Event(), Commits.make

    def freeze_after(*args, **options):
        monkeypatch.setattr(Commits, "make", make)
        commit = make(*args, **options)
        committed.set()
        thaw.wait(60)
        return commit

    monkeypatch.setattr(Commits, "make", freeze_after)
    frozen = silent_worker(console).submit(session.id)
    assert committed.wait(60)
    console.advance(LONGER_THAN_A_LEASE)
    console.decide(console.request())  # nothing happened, so a person runs it again
    thaw.set()
    frozen.result(60)

    assert (len(shop.refunds), console.status(session)) == (1, "idle")


def test_a_read_that_was_cut_off_is_repeated_and_five_vain_takeovers_fail_the_turn(console, shop):
    entries, release = [], threading.Event()
    fatal = tool(effect="read", name="fatal")(lambda: entries.append(1) or release.wait(60))
    lose_tasks()
    session = console.start(shop.agent(call("fatal"), tools=[fatal]), settle=False)

    for attempt in range(1, 7):
        silent_worker(console).submit(session.id)
        wait_until(lambda attempt=attempt: len(entries) == attempt)
        clock.offset += timedelta(seconds=LONGER_THAN_A_LEASE)
    console.settle(session)
    release.set()

    assert (session.status, len(entries)) == ("failed", 6)
    assert "5 times in a row" in console.ending(session).detail


def test_a_fault_in_every_tick_ends_the_turn_visibly(console, shop, monkeypatch):
    monkeypatch.setattr(ports.gate(), "hold", lambda *_, **__: 1 / 0)
    session = console.start(shop.agent("Hello."))
    for _ in range(6):
        console.advance(10)
    assert console.ending(session).reason == "failed"


def test_the_heartbeat_keeps_the_lease_of_a_long_call(console, shop, settings, monkeypatch):
    monkeypatch.setattr(settings.CONFIG, "lease_seconds", 2)
    session = console.start(shop.agent(REFUND, "Done."))
    shop.may_finish.clear()
    console.decide(console.request(), settle=False)
    assert shop.entered.wait(60)

    first = Session.objects.get().lease_until
    wait_until(lambda: Session.objects.get().lease_until > first)
    shop.may_finish.set()
    assert console.settle(session).status == "idle"


def test_draining_lets_a_write_finish_and_hands_the_rest_to_another_worker(console, shop):
    session = console.start(shop.agent(REFUND, "Done."))
    shop.may_finish.clear()
    lose_tasks()
    console.decide(console.request(), settle=False)
    leaving = console.new_worker()
    leaving.submit(session.id)
    assert shop.entered.wait(60)

    assert not leaving.drain(0)
    shop.may_finish.set()
    assert leaving.drain(60)

    session.refresh_from_db()
    assert (session.lease_until, len(shop.model.requests)) == (None, 1)
    assert console.settle(session).status == "idle"
    assert [each.kind for each in console.requests(status=None)] == ["approval"]


def test_a_drained_workflow_goes_on_elsewhere_after_its_running_step(console):
    done, entered, release = [], threading.Event(), threading.Event()

    @workflow
    def two_steps(ctx: Context, message: str):
        ctx.step("first", lambda: (done.append(1), entered.set(), release.wait(60)))
        ctx.step("second", lambda: done.append(2))

    lose_tasks()
    session = console.start(two_steps, settle=False)
    leaving = console.new_worker()
    leaving.submit(session.id)
    assert entered.wait(60)
    leaving.drain(0)
    release.set()
    assert leaving.drain(60)
    assert done == [1]

    assert (console.settle(session).status, done) == ("idle", [1, 2])


@pytest.mark.parametrize("committed", [False, True])
def test_a_result_that_arrives_while_the_database_is_away_is_recorded_once(
    console, shop, monkeypatch, committed
):
    session = console.start(shop.agent(REFUND, "Done."))
    shop.may_finish.clear()
    console.decide(console.request(), settle=False)
    assert shop.entered.wait(60)
    failures, play, make = [], Commits._run_tick, Commits.make

    def refused(*args):
        if len(failures) < 3:
            failures.append(1)
            raise OperationalError("connection refused")
        return play(*args)

    def lost(self, *args, **options):
        before, commit = self.last, make(self, *args, **options)
        if commit.events and not failures:
            self.last = before
            failures.append(1)
            raise OperationalError("the connection was lost after the commit")
        return commit

    monkeypatch.setattr(Commits, *(("make", lost) if committed else ("_run_tick", refused)))
    shop.may_finish.set()

    assert console.settle(session).status == "idle"
    assert failures
    assert [each.result for each in console.results(session)] == ["Refunded 50"]
    assert console.events(session, events.CallReportedLate) == []


def test_an_outage_while_a_call_is_prepared_does_not_refuse_the_call(console, shop, monkeypatch):
    failures, exhibit = [OperationalError("connection refused")], files.store_evidence

    def flaky(*args):
        if failures:
            raise failures.pop()
        return exhibit(*args)

    monkeypatch.setattr(files, "store_evidence", flaky)
    pay = tool(name="pay", evidence=lambda: Text("The invoice"))(lambda: "Paid")
    console.start(shop.agent(call("pay"), tools=[pay]))
    assert (failures, console.request().exhibits[0].text) == ([], "The invoice")
