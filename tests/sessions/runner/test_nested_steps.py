"""A step that is entered afresh does not repeat the steps that had finished inside it."""

from contextlib import suppress

from agentconsole import Context, ToolError, workflow
from sessions import actions
from sessions.state import checkpoint


def failing_once(error, ran):
    def notify():
        ran.append("notify")
        if ran.count("notify") == 1:
            raise error

    return notify


def test_retry_goes_on_from_the_inner_step_that_failed(console):
    ran = []
    notify = failing_once(ToolError("The mail server is away."), ran)

    @workflow
    def payout(ctx: Context, message: str) -> str:
        def pay():
            ctx.step("wire", lambda: ran.append("wire"))
            ctx.step("notify", notify)

        ctx.step("pay", pay)
        return "Paid."

    session = console.start(payout)
    assert session.status == "failed"
    actions.retry(session.id, by=console.person("supervisor"))

    assert console.ending(console.settle(session)).text == "Paid."
    assert ran == ["wire", "notify", "notify"]
    assert checkpoint.load(session).journals == {}


def test_a_step_that_crashed_keeps_its_inner_writes_across_a_pause(console):
    ran = []
    notify = failing_once(ConnectionError(), ran)

    @workflow
    def payout(ctx: Context, message: str) -> str:
        def pay():
            ctx.step("wire", lambda: ran.append("wire"), effect="write")
            notify()

        with suppress(ConnectionError):
            ctx.step("pay", pay, effect="idempotent")
        return ctx.ask("Anything to add?")

    session = console.start(payout)
    console.decide(console.request(), "answer", value="No.")

    assert console.ending(session).text == "No."
    assert ran == ["wire", "notify", "notify"]
    assert checkpoint.load(console.settle(session)).journals == {}
