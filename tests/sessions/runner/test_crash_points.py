import itertools
from collections import Counter
from datetime import timedelta

import pytest
from django.db import OperationalError, connection

from agentconsole import Agent, Context, tool, workflow
from agentconsole.audit.models import Entry
from agentconsole.core import clock
from agentconsole.providers import ScriptedModel, call
from interventions.models import Decision
from sessions.log import events, wake
from sessions.runner import lease
from tests.sessions.runner import crashes

ledger = []


@tool
def pay(name: str):
    ledger.append(name)
    return "paid"


@tool(effect="read", check=lambda: {"checked": True})
def look():
    return "seen"


helper = Agent(name="helper", model=ScriptedModel([call(pay, name="c"), "Done."]), tools=[pay])
clerk = Agent(
    name="clerk",
    model=ScriptedModel(
        [[call(look), call(pay, name="a"), call(pay, name="b")], call("helper", task="c"), "Done."]
    ),
    tools=[look, pay, helper],
)


@workflow
def office(ctx: Context, message: str):
    ctx.step("a", lambda: pay("a"))
    if ctx.ask("Go on?", answer=bool):
        ctx.call(pay, name="b")
        ctx.step("c", lambda: pay("c"))
    return "Done."


def play_to_the_end(console, session, worker, wait_for_tools):
    while console.status(session) != "idle":
        for session_id in lease.due_and_unleased(10):
            worker.submit(session_id).result(60)
        wait_for_tools()
        if getattr(worker, "is_dead", False):
            clock.offset += timedelta(seconds=31)
            worker = console.worker
        elif not lease.due_and_unleased(1):
            for request in console.requests():
                decide(console, request)


def decide(console, request):
    if request.kind == "unknown_outcome":
        crashes.look_and_settle(console, request, request.args.get("name", request.tool) in ledger)
    elif request.kind == "question":
        console.decide(request, "answer", value=True, settle=False)
    else:
        assert request.args["name"] not in ledger
        console.decide(request, settle=False)


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("agent", [clerk, office], ids=["agent", "workflow"])
def test_a_crash_at_any_commit_of_a_turn_loses_nothing_and_repeats_no_write(
    console, wait_for_tools, agent, after
):
    wake.send_with(None)
    for commits in itertools.count():
        ledger.clear()
        session = console.start(agent, settle=False)
        doomed = crashes.Doomed(commits, after=after)
        play_to_the_end(console, session, doomed, wait_for_tools)
        doomed.drain(10)

        assert sorted(ledger) == ["a", "b", "c"]
        assert [e.text for e in console.events(session, events.TurnFinished)] == ["Done."]
        crashes.assert_each_call_has_one_result(console.events(session))
        if not doomed.is_dead:
            break
    # These show that the crashes struck.
    assert commits >= 10
    assert Counter(each.kind for each in console.requests(status=None))["unknown_outcome"] >= 3


def test_a_decision_is_one_commit_so_a_crash_leaves_all_of_it_or_none(console, shop, monkeypatch):
    session = console.start(shop.agent(call("refund", order_id="7", amount=5), "Done."))
    request, operator = console.request(), console.person()
    change = {"action": "modify", "args": {"order_id": "7", "amount": 4}, "by": operator}
    wake.send_with(None)

    def stored():
        resolved = console.events(session, events.InterruptResolved)
        return (
            len(console.requests()),
            Decision.objects.count(),
            len(resolved),
            Entry.objects.count(),
        )

    def crash():
        raise OperationalError("the connection was lost")

    before, commit, commits = stored(), connection.commit, []
    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", crash)
        with pytest.raises(OperationalError):
            console.decide(request, settle=False, **change)
    assert stored() == before

    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", lambda: (commits.append(1), commit()))
        console.decide(request, settle=False, **change)
    assert (commits, stored()) == ([1], (0, 1, 1, before[3] + 1))

    console.advance(0)  # the process died before it could send the task
    assert shop.refunds == [4]
