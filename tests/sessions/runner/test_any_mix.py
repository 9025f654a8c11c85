"""Random replies, decisions, messages, stops, forks and crashes, from fixed seeds."""

import itertools
import random
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from datetime import timedelta
from functools import partial

import pytest

from agentconsole import Agent, Context, ToolError, tool
from agentconsole.core import clock
from agentconsole.core.problems import Conflict
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ContextOverflow, ModelError, ToolCall
from sessions import actions
from sessions.log import wake
from sessions.log.reading import read_events
from sessions.models import Session
from sessions.runner import lease
from sessions.state.fold import State
from tests.harness.histories import assert_valid_for_both_providers
from tests.sessions.runner import crashes


class World:
    def __init__(self, console, seed, wait_for_tools):
        self.wait_for_tools = wait_for_tools
        self.console, self.random = console, random.Random(seed)
        self.paid, self.approved, self.requests = [], set(), []
        self.numbers = itertools.count(1)
        self.is_closing = False

        @tool(effect="read")
        def look(number: int):
            return 1 / (number % 5)

        @tool
        def pay(number: int):
            if number % 7 == 0:
                raise ToolError("Nothing happened")
            self.paid.append(number)
            if number % 4 == 0:
                raise TimeoutError
            return "paid"

        @tool
        def ask_and_pay(ctx: Context, number: int):
            ctx.ask("Sure?", answer=bool)
            return ctx.step(str(number), lambda: pay(number))

        tools = [look, pay, ask_and_pay]
        model = ScriptedModel(self.reply)
        self.agent = Agent(name="any", model=model, tools=tools, max_steps=6, compact_at=400)

    def reply(self, request):
        self.requests.append(request)
        roll = self.random.random()
        if self.is_closing or not request.tools or roll < 0.15:
            return "That is all."
        if roll < 0.25:
            return self.random.choice([ModelError("Down"), ContextOverflow("Too long")])
        names = self.random.choices(["look", "pay", "ask_and_pay", "missing"], [3, 4, 2, 1], k=3)
        calls = [call(name, number=next(self.numbers)) for name in names]
        return [*calls[: self.random.randint(1, 3)], *([ToolCall("pay", "{")] * (roll > 0.9))]

    def act(self):
        session = self.random.choice(list(Session.objects.order_by("created_at")))
        by = self.console.person("supervisor")
        moves = {
            self.decide_one: 10,
            lambda: actions.send_message(session.id, "More", by=by): 3,
            lambda: actions.send_message(session.id, "No, wait", by=by, if_busy="preempt"): 1,
            lambda: actions.cancel(session.id, by=by): 1,
            lambda: actions.retry(session.id, by=by): 1,
            lambda: actions.fork(
                session.id, by=by, at=self.random.randint(1, session.last_seq)
            ): 0.5,
        }
        with suppress(Conflict):
            self.random.choices(list(moves), list(moves.values()))[0]()

    def work(self, *, may_crash):
        """A crash leaves the log as it is for the next moves, with no runner to tidy it."""
        dies = may_crash and self.random.random() < 0.4
        commits, after = self.random.randint(0, 3), self.random.random() < 0.5
        worker = crashes.Doomed(commits, after=after) if dies else self.console.worker
        for session_id in lease.due_and_unleased(100):
            worker.submit(session_id).result(60)
        self.wait_for_tools()
        if dies:
            worker.drain(10)
            clock.offset += timedelta(seconds=31)

    def decide_one(self):
        if open_requests := self.console.requests():
            self.decide(self.random.choice(open_requests))

    def decide(self, request):
        roll, decide = self.random.random(), partial(self.console.decide, request, settle=False)
        if request.kind == "unknown_outcome":
            number = request.args.get("number") or int(request.tool)
            crashes.look_and_settle(self.console, request, number in self.paid)
        elif roll < 0.2:
            decide("reject")
        elif request.kind == "question":
            decide("answer", value=True)
        elif roll < 0.4:
            number = next(self.numbers)
            decide("modify", args={"number": number})
            self.approved.add(number)
        else:
            decide("approve")
            self.approved.add(request.args["number"])


def assert_a_copy_of_the_state_changes_alone(session):
    state = State()
    for event in read_events(session.id):
        before, copy = deepcopy(state), state.copy()
        assert copy == before
        copy.apply(event)
        assert state == before
        state = copy


@pytest.mark.parametrize("seed", range(8))
def test_the_promise_holds_under_any_mix_of_events(console, wait_for_tools, seed):
    wake.send_with(None)
    world = World(console, seed, wait_for_tools)
    console.start(world.agent, settle=False)
    for move in range(500):
        if move >= 50 and world.paid:  # the order of threads can change what a seed leads to
            break
        if world.random.random() < 0.7:
            world.work(may_crash=True)
        world.act()

    world.is_closing = True
    while lease.due_and_unleased(1) or console.requests():
        world.work(may_crash=False)
        world.decide_one()

    assert world.paid
    assert set(Counter(world.paid).values()) == {1}
    assert set(world.paid) <= world.approved
    for session in Session.objects.all():
        assert session.status in ("idle", "failed")
        crashes.assert_each_call_has_one_result(console.events(session))
        assert_a_copy_of_the_state_changes_alone(session)
    for request in world.requests:
        assert_valid_for_both_providers(request)
