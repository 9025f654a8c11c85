"""Generates workflows as Python source, and runs them with no console for comparison.

Every effect has a label of its own, and each operation returns its label. So a ledger shows a
repeated or missing write, and the workflow's answer shows a result that went to the wrong place.
"""

import asyncio
import inspect
import itertools
import random
import zlib
from collections import Counter

from agentconsole import Context, ToolError, tool, workflow

ITEMS = ["ash", "birch", "cedar"]


class World:
    """The outside world of one program. `broken` names the faults that have happened."""

    def __init__(self, ledger=(), broken=(), *, has_faults=True):
        self.ledger, self.broken, self.has_faults = list(ledger), set(broken), has_faults

    def pay(self, label):
        self.ledger.append(label)
        return label

    def pay_and_lose_the_answer(self, label):
        self.pay(label)
        if self._breaks(label):
            raise TimeoutError
        return label

    def refuse_once(self, label):
        if self._breaks(label):
            raise ToolError("The service is away.")
        return self.pay(label)

    def _breaks(self, label):
        is_first = self.has_faults and label not in self.broken
        self.broken.add(label)
        return is_first


def answer_to(question):
    return zlib.crc32(question.encode()) % 4 > 0


class Writer:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count(1)

    def program(self):
        is_async = self.random.random() < 0.7
        body = self.block(is_async, "message", depth=3, may_fail=True)
        header = f"{'async ' * is_async}def program(ctx, message):"
        return "\n".join([header, *indent(["seen = []", *body, "return sorted(seen)"])])

    def block(self, is_async, prefix, depth, may_fail):
        count = self.random.randint(2, 3) if depth else self.random.randint(1, 2)
        return [
            line for _ in range(count) for line in self.statement(is_async, prefix, depth, may_fail)
        ]

    def statement(self, is_async, prefix, depth, may_fail):
        n = next(self.numbers)
        do, label = "await ctx.a" if is_async else "ctx.", f"label{n}"
        lines = [f"{label} = {prefix} + '/{n}'"]

        def note(operation):
            return [*lines, f"seen.append([{label}, {do}{operation}])"]

        simple = {"step": 4, "call": 3, "ask": 4, "closure": 1, "lost": 0.5, "refused": may_fail}
        nested = {"loop": 3, "tool": 1.5, "nested step": 1, "branches": 4 * is_async}
        kinds = simple | (nested if self.random.random() < depth / 3 else {})
        match self.random.choices(list(kinds), list(kinds.values()))[0]:
            case "step":
                return note(f"step('pay', lambda: world.pay({label}), effect='write')")
            case "call":
                return note(f"call(pay, label={label})")
            case "closure":
                lines += ["@tool", "def payout() -> str:", f"    return world.pay({label})"]
                return note("call(payout)")
            case "lost":
                return note(f"step({label}, lambda: world.pay_and_lose_the_answer({label}))")
            case "refused":
                return note(f"step('notify', lambda: world.refuse_once({label}))")
            case "ask":
                pay = f"seen.append([{label}, {do}step('pay', lambda: world.pay({label}))])"
                return [*lines, f"if {do}ask({label}, answer=bool):", f"    {pay}"]
            case "loop":
                body = self.block(is_async, f"{prefix} + item{n}", depth - 2, may_fail)
                return [f"for item{n} in {self.items(do)}:", *indent(body)]
            case "branches":
                return self.branches(n, prefix, depth, may_fail)
            case kind:
                is_tool, inner_is_async = kind == "tool", is_async and self.random.random() < 0.7
                body = self.block(inner_is_async, label, depth - 2, may_fail)
                header = f"{'async ' * inner_is_async}def inner({'ctx: Context' * is_tool}):"
                lines += ["@tool"] * is_tool
                lines += [header, *indent(["seen = []", *body, "return sorted(seen)"])]
                return note("call(inner)" if is_tool else "step('inner', inner)")

    def branches(self, n, prefix, depth, may_fail):
        way = self.random.choice(["gather", "gather", "as_completed", "group"])
        # A task group cancels a write that is running when another branch fails.
        body = self.block(True, f"{prefix} + item{n}", depth - 2, may_fail and way != "group")
        dawdle = ["await asyncio.sleep(random.random() / 50)"] * (self.random.random() < 0.5)
        lines = [f"async def branch(item{n}):", *indent([*dawdle, *body])]
        each = f"[branch(item) for item in {self.items('await ctx.a')}]"
        if way == "gather":
            return [*lines, f"await asyncio.gather(*{each})"]
        if way == "as_completed":
            return [*lines, f"for done in asyncio.as_completed({each}):", "    await done"]
        return [
            *lines,
            f"work = {each}",
            "async with asyncio.TaskGroup() as group:",
            "    [group.create_task(each) for each in work]",
        ]

    def items(self, do):
        items = ITEMS[: self.random.randint(2, 3)]
        from_a_step = f"{do}step('list', lambda: set({items}), effect='read')"
        return self.random.choice([str(items), from_a_step, from_a_step, f"set({items})"])


def indent(lines):
    return [f"    {line}" for line in lines]


def source(seed):
    return Writer(seed).program()


def build(seed, world):
    @tool
    def pay(label: str) -> str:
        return world.pay(label)

    names = {"asyncio": asyncio, "random": random, "Context": Context, "tool": tool}
    names |= {"world": world, "pay": pay, "__name__": f"program{seed}"}
    exec(source(seed), names)
    return workflow(name=f"program-{seed}", tools=[pay])(names["program"])


class PlainContext:
    """Does at once what a context would do durably."""

    def ask(self, question, answer):
        return answer_to(question)

    def step(self, name, function, effect=None):
        return function()

    def call(self, called, **args):
        return called(self, **args) if called.takes_context else called(**args)

    def __getattr__(self, name):
        async def awaited(*args, **options):
            result = getattr(self, name.removeprefix("a"))(*args, **options)
            return await result if inspect.isawaitable(result) else result

        return awaited


def run_plainly(seed, message):
    """Return the program's answer and its ledger."""
    world = World(has_faults=False)
    result = build(seed, world)(PlainContext(), message)
    return asyncio.run(result) if inspect.isawaitable(result) else result, Counter(world.ledger)
