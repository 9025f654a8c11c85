import pytest

from agentconsole import Agent, Context, tool
from agentconsole.audit.models import Entry
from agentconsole.providers import ScriptedModel, call


@pytest.mark.parametrize("failures", [[], [TimeoutError()]], ids=["succeeded", "unknown"])
def test_the_end_of_a_call_that_a_rule_allowed_is_audited_under_its_headline(queue, failures):
    queue.rules({"then": "allow"})
    queue.failures += failures

    queue.refund("12.50")

    executed = Entry.objects.get(action="call.executed")
    assert executed.details.subject == "Refund $12.50 on order 7"


def test_a_tools_approver_is_told_when_a_step_inside_it_has_an_unknown_outcome(console, queue):
    @tool(summary="Send ${amount}", secret=["account"])
    def transfer(ctx: Context, amount: int, account: str) -> None:
        def wire():
            raise ConnectionError(f"No answer about {account}")

        ctx.step("wire", wire)

    model = ScriptedModel([call(transfer, amount=900, account="DE-4711"), "Done."])
    session = console.start(Agent(name="bank", model=model, tools=[transfer]))

    console.decide(console.request(session), by="operator")

    (notice,) = queue.notices("operator")
    assert notice.title == "It is not known whether a call that you approved took effect"
    assert notice.text.startswith("Send $900: In its step “wire”")
    assert "DE-4711" not in notice.text
