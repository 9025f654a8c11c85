"""A support floor for the queue's tests: an agent that makes the calls it is sent, and staff."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connections

from agentconsole import Agent, Context, Customer, ToolError, tool
from agentconsole.audit.models import Entry
from agentconsole.core import clock
from agentconsole.core.problems import Problem
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ToolResult, UserMessage
from interventions.models import Interrupt
from interventions.notices import mailbox
from interventions.policy import changes
from interventions.policy.rules import Rule
from interventions.routing import presence


class Queue:
    def __init__(self, console):
        self.console = console
        self.paid = []
        self.failures = []  # what the next runs of a tool raise

        def order_facts(amount):
            if amount > 100_000:
                raise ToolError("That is more than the order's total.")
            return {"share": float(amount) / 1000}

        @tool(
            summary="Refund ${amount} on order {order_id}", check=order_facts, locked=["order_id"]
        )
        def refund(order_id: str, amount: Decimal, note: str = "") -> str:
            self._run(amount)
            return f"Refunded {amount}"

        @tool(secret=["card"])
        def charge(card: str, amount: int) -> str:
            self._run((card, amount))
            return f"Charged {card}"

        @tool(effect="read")
        def find_order(order_id: str) -> str:
            if self.failures:
                raise self.failures.pop(0)
            return "Found"

        @tool(effect="read")
        def ask_limit(ctx: Context) -> int:
            return ctx.ask("Which limit?", answer=int, code="limit")

        self.tools = [refund, charge, find_order, ask_limit]
        self.model = ScriptedModel(_obey)
        self.agent = console.add(Agent(name="support", model=self.model, tools=self.tools))

    def rules(self, *rules):
        """Each is about `refund` and asks, unless it says otherwise."""
        filled = [
            {"name": f"rule-{number}", "then": "ask"}
            | ({} if "question" in rule else {"tool": "refund"})
            | rule
            for number, rule in enumerate(rules, 1)
        ]
        changes.save([Rule.read(each) for each in filled], by="a test")

    def call(self, name, *, session=None, customer=None, by=None, settle=True, **args):
        message = json.dumps({"tool": name, "args": args})
        if session:
            return self.console.send(session, message, settle=settle)
        known = customer and Customer(customer, customer.title())
        return self.console.start("support", message, customer=known, by=by, settle=settle)

    def refund(self, amount="50", order_id="7", **options):
        return self.call("refund", order_id=order_id, amount=str(amount), **options)

    def request(self, amount="50", **options):
        return self.console.request(self.refund(amount, **options))

    def requests(self, count, **options):
        """Far enough apart to be no storm."""
        made = []
        for _ in range(count):
            made.append(self.request(**options))
            self.wait(4)
        return made

    def on_duty(self, name, capacity=None, **profile):
        person = self.console.person(name, **profile)
        if capacity is not None:
            person.capacity = capacity
            person.save()
        presence.set_available(True, by=person)
        return person

    def wait(self, seconds):
        self.console.advance(seconds)

    def fresh(self, request):
        return Interrupt.objects.get(id=request.id)

    def assignee(self, request):
        person = self.fresh(request).assignee
        return person and person.name

    def told(self):
        """The last result that the model read."""
        messages = self.model.requests[-1].messages
        return [each.text for each in messages if isinstance(each, ToolResult)][-1]

    def audit(self, action):
        """The details of each entry, oldest first, with its `actor`."""
        entries = Entry.objects.filter(action=action).order_by("seq")
        return [each.details.data | {"actor": each.actor} for each in entries]

    def notices(self, name):
        return mailbox.unread(self.console.person(name))

    def at_once(self, *acts):
        """Run each in a thread of its own. Gives what each returned, or the problem it raised."""
        barrier = threading.Barrier(len(acts))

        def run(act):
            barrier.wait(60)
            try:
                return act()
            except Problem as problem:
                return problem
            finally:
                connections.close_all()

        connections.close_all()
        with ThreadPoolExecutor(len(acts)) as threads:
            return list(threads.map(run, acts))

    def _run(self, effect):
        if self.failures and isinstance(self.failures[0], ToolError):
            raise self.failures.pop(0)
        self.paid.append(effect)
        if self.failures:
            raise self.failures.pop(0)


def _obey(request):
    last = request.messages[-1]
    if not isinstance(last, UserMessage):
        return "Done."
    order = json.loads(last.text[last.text.index("{") :])
    return call(order["tool"], **order["args"])


@pytest.fixture
def queue(console, monkeypatch):
    """The clock all but stands still, so that a slow machine moves no window or deadline."""
    start, readings = clock.now() - clock.offset, itertools.count()
    monkeypatch.setattr(
        clock, "now", lambda: start + clock.offset + timedelta(microseconds=next(readings))
    )
    return Queue(console)
