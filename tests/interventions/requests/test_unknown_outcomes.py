import pytest

from agentconsole import Agent, Context, tool
from agentconsole.core.problems import Forbidden
from agentconsole.providers import ScriptedModel, call


def test_running_a_step_again_takes_all_that_approving_its_tool_took(console, queue):
    wired = []

    def wire():
        wired.append("sent")
        if len(wired) == 1:
            raise ConnectionError

    @tool
    def transfer(ctx: Context, amount: int) -> None:
        ctx.step("wire", wire)

    senior = "args.amount < 100 || person.role == 'supervisor'"
    queue.rules({"tool": "transfer", "approvals": 2, "approver": senior})
    model = ScriptedModel([call(transfer, amount=900), "Done."])
    session = console.start(Agent(name="bank", model=model, tools=[transfer]))
    for name in ("supervisor1", "supervisor2"):
        console.decide(console.request(session), by=name)
    doubt = console.request(session)
    assert (doubt.kind, doubt.tool) == ("unknown_outcome", "wire")

    with pytest.raises(Forbidden):
        console.decide(doubt, by="operator")
    console.decide(doubt, by="supervisor1")
    assert wired == ["sent"]
    console.decide(doubt, by="supervisor2")
    assert (wired, console.ending(session).reason) == (["sent", "sent"], "completed")
