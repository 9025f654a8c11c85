"""Workflows that release 0.1.0 ran half-way: `python -m tests.release.journals begin|finish`.

`stored/0.1.0-journals.sqlite3.gz` is the database that `begin` left under that release. Each
command prints the writes that it made, and each workflow's answer.
"""

import asyncio
import json
import sys

import django
from django.core.management import call_command

django.setup()

from agentconsole import Context, tool, workflow  # noqa: E402
from agentconsole.testing import open_console  # noqa: E402
from agentconsole.testing.runs import Run  # noqa: E402
from sessions.models import Session  # noqa: E402

LEDGER = []


def write(label):
    LEDGER.append(label)
    return label


@tool
def pay(invoice: str, tags: set[int]) -> str:
    return write(invoice)


@tool(check=lambda: {"is_open": True})
def ship(ctx: Context) -> list[str]:
    return [
        ctx.step("reserve", lambda: write("reserve")),
        ctx.ask("Ship?"),
        ctx.step("book", lambda: write("book")),
    ]


@workflow
async def branches(ctx: Context, message: str):
    async def one(invoice):
        await ctx.aask(invoice, code=invoice)
        return await ctx.astep("pay", lambda: write(invoice))

    return await asyncio.gather(one("branch A"), one("branch B"))


@workflow
def loop(ctx: Context, message: str):
    paid = []
    for invoice in ctx.step("list", lambda: {f"invoice {n}" for n in range(4)}, effect="read"):
        paid.append([invoice, ctx.step("pay", lambda: write(invoice))])  # noqa: B023
        ctx.ask("Next?")
    return sorted(paid)


@workflow
def calls(ctx: Context, message: str):
    return [ctx.call(pay, invoice=each, tags={2, 1}) for each in ("call A", "call B")]


@workflow
def paused_tool(ctx: Context, message: str):
    return ctx.call(ship)


def decide(request):
    request.answer("Go on") if request.kind == "question" else request.approve()


if __name__ == "__main__":
    call_command("migrate", verbosity=0, skip_checks=True)
    workflows = [branches, loop, calls, paused_tool]
    with open_console(*workflows, own_database=False) as console:
        for each in workflows * (sys.argv[1] == "begin"):
            decide(console.start(each, "Go").requests[-1])
        runs = {each.agent: Run(console, each.id) for each in Session.objects.all()}
        for run in runs.values():
            while run.requests and sys.argv[1] == "finish":
                decide(run.requests[-1])
        print(json.dumps([LEDGER, {name: run.answer for name, run in runs.items()}]))
