"""Neither a Retry, a fork nor a new turn repeats a write without a person."""

import pytest

from agentconsole import Agent, Context, ToolError, tool, workflow
from agentconsole.testing import call


class Bank:
    def __init__(self, *errors):
        self.wires, self.errors = [], list(errors)

    def wire(self, note="wire"):
        self.wires.append(note)
        self.fail()

    def fail(self):
        if self.errors:
            raise self.errors.pop()


def test_retry_keeps_a_called_tools_finished_steps_and_its_changed_arguments(kit):
    bank = Bank(ToolError("No mail"))

    @tool
    def refund(ctx: Context, amount: int):
        ctx.step("pay", lambda: bank.wires.append(amount))
        ctx.step("mail", bank.fail)
        return amount

    run = kit.start(workflow(name="w")(lambda ctx, _: ctx.call(refund, amount=400)), "Go")
    run.request.modify(amount=40)
    assert run.status == "failed"
    run.retry()
    assert run.request.args == {"amount": 40}
    run.request.approve()
    assert (bank.wires, run.answer) == ([40], "40")


def test_retry_keeps_an_idempotency_key(kit):
    bank = Bank(ConnectionError())

    @tool(effect="idempotent")
    def charge(ctx: Context):
        bank.wire(ctx.idempotency_key)

    kit.rule("allow")
    run = kit.start(workflow(name="w")(lambda ctx, _: ctx.call(charge)), "Go")
    run.retry()
    assert (len(bank.wires), len(set(bank.wires)), run.status) == (2, 1, "idle")


def test_retry_goes_on_with_the_sub_agent_that_failed(kit):
    bank = Bank(ToolError("No mail"))

    @workflow
    def child(ctx: Context, message: str):
        ctx.step("pay", lambda: bank.wires.append("wire"))
        ctx.step("mail", bank.fail)
        return "Paid."

    kit.add(child)
    run = kit.start(workflow(name="w")(lambda ctx, _: ctx.run_agent(child, "Pay")), "Go")
    run.retry()
    assert (bank.wires, run.answer) == (["wire"], "Paid.")


def ways_to_wire(bank):
    send = tool(name="send")(lambda: bank.wire())

    @tool
    def send_in_a_step(ctx: Context):
        ctx.step("wire", bank.wire)

    by_step = workflow(name="by-step")(lambda ctx, _: ctx.step("wire", bank.wire))
    return {
        "step": by_step,
        "call": workflow(name="w")(lambda ctx, _: ctx.call(send)),
        "step in a call": workflow(name="w")(lambda ctx, _: ctx.call(send_in_a_step)),
        "sub-agent": workflow(name="w", tools=[by_step])(
            lambda ctx, _: ctx.run_agent(by_step, "Go")
        ),
    }


@pytest.mark.parametrize("way", ways_to_wire(Bank()))
@pytest.mark.parametrize("move", ["fork", "early fork", "preempt"])
def test_a_write_with_an_unknown_outcome_is_not_run_again_unasked(kit, way, move):
    bank = Bank(TimeoutError())
    kit.rule("allow")
    run = kit.start(ways_to_wire(bank)[way], "Go")
    first = run.request
    if move == "preempt":
        run.send("Again", if_busy="preempt")
    else:
        run = run.fork(at=1 if move == "early fork" else None)
    assert bank.wires == ["wire"]
    while later := [each for each in run.requests if each.id != first.id]:
        later[0].approve()
    assert bank.wires == ["wire", "wire"]


@pytest.mark.parametrize("move", ["fork", "preempt"])
def test_a_rule_does_not_allow_a_models_identical_call(kit, move):
    bank = Bank(TimeoutError())
    send = tool(name="send")(lambda amount: bank.wire(amount))
    kit.rule("allow")
    script = [call("send", amount=40), [call("send", amount="40.00"), call("send", amount=7)], "Ok"]
    run = kit.start(Agent(name="a", model="openai:x", tools=[send]), "Go", script=script)
    if move == "fork":
        run = run.fork()
    else:
        run.send("Well?", if_busy="preempt")
    assert bank.wires == [40, 7]
    assert (run.requests[-1].code, run.requests[-1].args) == (
        "possible_repeat",
        {"amount": "40.00"},
    )


def test_a_fork_from_before_a_finished_write_asks_before_it_repeats_it(kit):
    bank = Bank()
    kit.rule("allow")
    fork = kit.start(ways_to_wire(bank)["call"], "Go").fork(at=1)
    assert (bank.wires, fork.request.code) == (["wire"], "possible_repeat")


def test_a_fork_keeps_the_finished_steps_of_a_paused_tool(kit):
    bank = Bank()

    @tool
    def ship(ctx: Context):
        ctx.step("pay", bank.wire)
        return ctx.ask("Courier?")

    kit.rule("allow")
    fork = kit.start(workflow(name="w")(lambda ctx, _: ctx.call(ship)), "Go").fork()
    fork.request.answer("Post")
    assert (bank.wires, fork.answer) == (["wire"], "Post")
