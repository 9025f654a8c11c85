import subprocess
import sys
from datetime import date

import pytest
from pydantic import BaseModel

from agentconsole import Agent, Context, Rejected, tool, workflow
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from agentconsole.sdk.errors import SetupError
from agentconsole.testing import call, open_console, tool_context
from sessions import registry
from tests.harness.manual import samples
from tests.harness.programs import without_inherited_settings

POLICY = """
[[rule]]
name = "large"
tool = "refund"
when = "args.amount > 100"
then = "ask"
skill = "billing"
approvals = 2
deadline = "15m"
on_timeout = "expire"
"""

ISOLATION_TEST = """
def test_isolation(console):
    import os
    from sessions.models import Session
    assert os.environ["DATABASE_URL"] and not Session.objects.exists()
"""


class Pickup(BaseModel):
    day: date


@tool(effect="read")
def find(order: str) -> str:
    return "found"


@tool
def refund(amount: int) -> str:
    return f"Paid {amount}"


@workflow
def returns(ctx: Context, message: str) -> str:
    pickup = ctx.ask("When?", answer=Pickup, code="pickup")
    label = ctx.step("label", lambda: pickup.day.strftime("%d.%m."))
    return f"{label} {ctx.receive('parcel')} {ctx.call(refund, amount=5)}"


clerk = Agent(name="clerk", model="openai:never-asked", tools=[find, refund])
boss = Agent(name="boss", model="openai:never-asked", tools=[clerk])


@pytest.fixture
def kit(db, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    with open_console(boss, policy=tmp_path / "policy.toml", own_database=False) as console:
        yield console


def test_a_request_has_its_checks_its_records_and_an_unread_message(kit):
    @tool(effect="read")
    def get_order(order_id: str) -> dict:
        return {"order_id": order_id, "status": "sent"}

    @tool(warnings=lambda: "It has been sent.")
    def cancel(order_id: str) -> None: ...

    shop = Agent(name="shop", model="openai:never-asked", tools=[get_order, cancel])
    script = [call(get_order, order_id="W123"), call(cancel, order_id="W123"), "I will keep it."]
    run = kit.start(shop, "Cancel W123", script=script)
    assert run.request.checks == [{"code": "tool_warning", "text": "It has been sent."}]
    assert run.request.records == {"order_id": {"order_id": "W123", "status": "sent"}}
    assert run.request.unread_message is None

    run.send("No, keep it")

    with pytest.raises(Conflict, match="No, keep it"):
        run.request.approve(seen=run.request.unread_message - 1)
    run.request.give_back()
    assert (run.answer, len(run.executed)) == ("I will keep it.", 1)


def test_the_manuals_tests_pass_in_a_project_and_leave_its_real_database_alone(tmp_path):
    agents, tests = samples("testing")
    (tmp_path / "shop.py").write_text(agents)
    (tmp_path / "policy.toml").write_text(samples("testing", "toml")[0])
    (tmp_path / "test_shop.py").write_text(tests + ISOLATION_TEST)
    production = {
        "DATABASE_URL": "refused if read",
        "REDIS_URL": "refused if read",
        "AGENTCONSOLE_HOME": str(tmp_path / "home"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=tmp_path,
        env=without_inherited_settings() | production,
        capture_output=True,
        text=True,
    )
    assert "4 passed" in done.stdout, done.stdout + done.stderr
    assert not (tmp_path / "home").exists()


def test_a_database_that_somebody_else_set_up_is_never_emptied():
    with pytest.raises(SetupError, match="own_database=False"), open_console():
        pass


def test_the_policys_skills_and_second_approver_hold(kit):
    run = kit.start(clerk, "Hi", script=[[call(find, order="A"), call(refund, amount=500)], "Ok"])
    assert (run.status, run.request.rule, run.answer) == ("waiting", "large", None)
    with pytest.raises(Forbidden, match="billing"):
        run.request.approve()
    for name in ("ann", "bo"):
        assert run.executed == [("find", {"order": "A"})]
        kit.add_person(name, skills=["billing"])
        run.request.approve(by=name)
    assert run.executed[1:] == [("refund", {"amount": 500})]
    assert (run.status, run.answer, run.events[-1]["type"]) == ("idle", "Ok", "turn.finished")


def test_a_deadline_fires_when_the_clock_is_moved(kit):
    run = kit.start(clerk, "Hi", script=[call(refund, amount=500), "Sorry"])
    kit.advance(minutes=16)
    assert (run.results[0].outcome, run.executed) == ("expired", [])
    with pytest.raises(AssertionError, match="0 requests are open"):
        run.request.approve()


def test_a_sub_agents_request_is_the_runs(kit):
    model = kit.script(clerk, [call(refund, amount=5), "Refused"])
    run = kit.start(boss, "Hi", script=[call("clerk", task="Pay"), "Sorry", "Bye"])
    with pytest.raises(Invalid, match="amount"):
        run.request.modify(amount="lots")
    run.request.reject("Too late")
    assert "Too late" in model.requests[-1].messages[-1].text
    assert [each[:2] for each in run.results] == [("refund", "rejected"), ("clerk", "ok")]
    run.send("Thanks")
    assert run.answer == "Bye"


def test_a_workflow_is_answered_called_back_and_approved(kit):
    run = kit.start(returns, "Hi")
    run.request.answer(Pickup(day=date(2030, 5, 4)))
    run.deliver("parcel", "arrived")
    run.request.approve()
    assert (run.answer, run.executed) == ("04.05. arrived Paid 5", [("refund", {"amount": 5})])


def test_an_agent_without_a_script_does_not_reach_its_real_model(kit):
    assert "clerk has no script" in kit.start(clerk, "Hi").error


def test_closing_puts_the_agents_and_the_clock_back(db):
    before = dict(registry.agents()), clock.offset
    with open_console(own_database=False) as console:
        run = console.start(clerk, "Hi", script=[call(refund, amount=1)])
        console.advance(days=1)
        run.cancel()
        assert (run.error, run.requests) == ("Stopped by test.", [])
    assert (registry.agents(), clock.offset) == before
    assert clerk.model == "openai:never-asked"


def test_a_tools_context_answers_from_the_test_and_names_what_is_missing():
    answers = {"pickup": {"day": "2030-05-04"}, "parcel": "arrived", "refund": "Paid"}
    assert returns(tool_context(answers=answers), "Hi") == "04.05. arrived Paid"
    with pytest.raises(Rejected):
        returns(tool_context(answers={"pickup": Rejected("No")}), "Hi")
    with pytest.raises(AssertionError, match="waits for 'pickup'"):
        returns(tool_context(), "Hi")
    with pytest.raises(ZeroDivisionError):
        tool_context().step("divide", lambda: 1 / 0)


def test_wrong_spot_checks_make_a_rule_ask(db, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(
        '[[rule]]\nname = "all"\ntool = "refund"\nthen = "allow"\n'
        'spot_check = "100%"\nmax_error = "0%"\n'
    )
    agent = Agent(name="payer", model="openai:unused", tools=[refund])
    with open_console(agent, policy=policy, own_database=False) as console:
        script = [call(refund, amount=5), "Done."]
        (check,) = console.start(agent, "Pay", script=script).spot_checks
        assert (check.tool, check.args, check.rule) == ("refund", {"amount": 5}, "all")
        check.mark_wrong("Nothing was owed.")
        assert console.start(agent, "Pay", script=script).request.code == "rule_demoted"


def test_a_second_opinion_is_scripted_and_a_real_one_is_never_asked(kit, tmp_path):
    agent = Agent(name="a", model="openai:never", tools=[refund], second_opinion="openai:never")
    rule = '[[rule]]\nname = "r"\ntool = "refund"\nthen = "allow"\nsecond_opinion = true'
    (tmp_path / "policy.toml").write_text(rule)
    kit.load_policy(tmp_path / "policy.toml")

    def start():
        return kit.start(agent, "Pay 5", script=[call(refund, amount=50), "Done."])

    assert start().request.reason.endswith("Its model gave no answer.")
    kit.second_opinion(agent, "modify", "They said 5.", amount=5)
    assert start().request.checks[0]["text"] == "A second opinion would modify this: They said 5."
    model = kit.second_opinion(agent, "approve")
    assert (start().executed, len(model.requests)) == ([("refund", {"amount": 50})], 1)
