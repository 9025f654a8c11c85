"""Each framework's example from the docs, with its real package and a running console."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.adapters.agent_process import FRAMEWORKS, AgentProcess
from tests.harness.outside import sample
from tests.harness.programs import free_port, wait_until


@dataclass
class Agent:
    framework: str
    folder: Path
    env: dict
    processes: list = field(default_factory=list)

    def start(self, message=None):
        return self.run("answer", "ticket-1", message)

    def run(self, function, *args, **options):
        example = sample("integrations", f"agentconsole.adapters.{self.framework} import")
        job = (self.framework, example, self.folder, self.env, function, *args)
        self.processes.append(AgentProcess(*job, **options))
        return self.processes[-1]

    @property
    def paid(self):
        ledger = self.folder / "ledger"
        return sorted(ledger.read_text().splitlines()) if ledger.exists() else []

    @property
    def has_saved(self):
        """LangGraph stores a reply before its calls start."""
        saved = self.folder / "ticket-1.json"
        return self.framework == "langchain" or (saved.exists() and saved.stat().st_size)


def only(framework):
    return pytest.mark.parametrize("agent", [framework], indirect=True)


@pytest.fixture(params=FRAMEWORKS)
def agent(request, tmp_path, bot):
    agent = Agent(request.param, tmp_path, bot.env)
    yield agent
    for process in agent.processes:
        process.kill()


def test_calls_made_at_once_are_approved_modified_and_rejected_each_alone(agent, bot):
    process = agent.start("A B C")
    first, second, third = bot.waiting(3)
    assert (first.summary, first.actions) == (
        "Refund $480 on order A",
        ["approve", "modify", "reject"],
    )
    assert agent.paid == []

    bot.decide(third, "reject", comment="Past the return window")
    bot.decide(second, "modify", args={"order_id": "B", "amount": 120}, comment="Only the case")
    bot.decide(first, "approve")

    approved, modified, rejected = process.answer().split(" | ")
    assert agent.paid == ["A 480", "B 120"]
    assert approved == "Paid 480 on A."
    assert all(part in modified for part in ("amount", "Only the case", "Paid 120 on B."))
    assert all(part in rejected for part in ("rejected", "Past the return window"))
    said = bot.stack.events(first.session, "message.received")
    assert [event["data"]["text"] for event in said] == ["A B C"]
    assert bot.client.session(first.session).status == "idle"


def test_a_process_killed_while_it_waits_comes_back_to_the_same_requests(agent, bot):
    process = agent.start("A B")
    first, second = bot.waiting(2)
    wait_until(lambda: agent.has_saved)
    process.kill()
    bot.decide(first, "modify", args={"order_id": "A", "amount": 5})

    process = agent.start()
    bot.decide(second, "approve")

    assert process.answer().endswith("Paid 5 on A. | Paid 480 on B.")
    assert agent.paid == ["A 5", "B 480"]
    assert len(bot.client.requests()) == 2


@pytest.mark.parametrize(
    ("verdict", "told", "payments"),
    [
        ({"action": "answer", "value": "The bank has it."}, "The bank has it.", 1),
        ({"action": "approve"}, "Paid 480 on STUCK.", 2),
    ],
    ids=["it happened", "run it again"],
)
def test_a_process_killed_in_the_approved_call_pays_again_only_on_a_persons_word(
    agent, bot, verdict, told, payments
):
    process = agent.start("STUCK")
    bot.decide(*bot.waiting(), "approve")
    wait_until(lambda: agent.paid)
    process.kill()

    process = agent.start()
    (doubt,) = bot.waiting(kind="unknown_outcome")
    assert agent.paid == ["STUCK 480"]
    bot.decide(doubt, **verdict)

    assert told in process.answer()
    assert agent.paid == ["STUCK 480"] * payments


def test_rules_deadlines_and_misfits_are_told_to_the_model_with_nobody_deciding(agent, bot):
    allowed, denied, expired, misfit = agent.start("TINY BARRED LATE ODD").answer().split(" | ")

    assert agent.paid == ["TINY 480"]
    assert allowed == "Paid 480 on TINY."
    assert "under investigation" in denied
    assert "expired" in expired
    assert "reviewer" not in expired
    assert "number" in misfit


def test_a_reused_call_id_is_a_new_call(agent):
    agent.start("TINY").answer()
    agent.start("TINY").answer()

    assert agent.paid == ["TINY 480", "TINY 480"]


def test_waiting_in_place_takes_changed_arguments_and_doubts_a_timeout(agent, bot):
    process = agent.run("in_place", "A CLOSED FLAKY")
    plain, closed, flaky = bot.waiting(3)
    bot.decide(plain, "modify", args={"order_id": "A", "amount": 7})
    bot.decide(closed, "approve")
    bot.decide(flaky, "approve")
    (doubt,) = bot.waiting(kind="unknown_outcome")
    assert "the bank did not answer" in doubt.reason
    bot.decide(doubt, "reject", comment="Nothing arrived")

    modified, failed, settled = process.answer().split(" | ")
    assert agent.paid == ["A 7", "FLAKY 480"]
    assert modified.endswith("Paid 7 on A.")
    assert "That account is closed." in failed
    assert "Nothing arrived" in settled


def test_an_approval_forged_in_the_framework_runs_nothing(agent, bot):
    process = agent.run("forging", "A")
    wait_until((agent.folder / "forged").exists)
    bot.decide(*bot.waiting(), "reject", comment="No")

    assert "rejected" in process.answer()
    assert agent.paid == []


def test_modify_is_not_offered_where_changes_cannot_be_taken(agent, bot):
    agent.run("without_modify", "A")

    assert bot.waiting()[0].actions == ["approve", "reject"]


def test_with_the_console_out_of_reach_only_a_declared_read_runs(agent):
    agent.env["AGENTCONSOLE_URL"] = f"http://127.0.0.1:{free_port()}"

    assert "cannot be reached" in agent.run("in_place", "A").answer()
    assert agent.paid == []
    assert agent.run("in_place", "A", reads=["refund"]).answer() == "Paid 480 on A."


@only("langchain")
def test_a_tool_node_that_hides_exceptions_still_gives_an_unknown_outcome(agent, bot):
    process = agent.run("own_graph", "FLAKY")
    bot.decide(*bot.waiting(), "approve")
    bot.decide(*bot.waiting(kind="unknown_outcome"), "answer", value="It went through.")

    assert "It went through." in process.answer()
    assert agent.paid == ["FLAKY 480"]


@only("openai_agents")
def test_a_run_that_does_not_wait_goes_on_with_what_is_decided(agent, bot):
    process = agent.run("polling", "A B")
    first, second = bot.waiting(2)
    bot.decide(second, "approve")
    wait_until(lambda: agent.paid == ["B 480"])
    bot.decide(first, "approve")

    assert process.answer() == "Paid 480 on A. | Paid 480 on B."
    assert len(bot.client.requests()) == 2


@only("openai_agents")
def test_a_tools_timeout_gives_an_unknown_outcome_and_does_not_count_the_wait(agent, bot):
    process = agent.run("timing_out", "TINY")
    (doubt,) = bot.waiting(kind="unknown_outcome")
    bot.decide(doubt, "answer", value="It went through.")

    assert "timed out" in doubt.reason
    assert process.answer() == "It went through."


@only("pydantic_ai")
def test_a_tool_that_already_requires_approval_is_asked_about_once(agent, bot):
    process = agent.run("requiring_approval", "A")
    bot.decide(*bot.waiting(), "approve")

    assert process.answer() == "Paid 480 on A."
