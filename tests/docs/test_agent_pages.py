"""Runs the samples of the README, the tutorial and the pages on agents and workflows."""

import subprocess
import sys
import types
from dataclasses import replace

import pytest

from agentconsole import Agent
from agentconsole.providers import ScriptedModel, call
from tests.harness.manual import samples
from tests.harness.programs import without_inherited_settings

pytestmark = pytest.mark.slow


@pytest.fixture
def load(monkeypatch):
    def as_module(sample):
        module = types.ModuleType("sample")
        monkeypatch.setitem(sys.modules, "sample", module)
        exec(sample, vars(module))
        return module

    return as_module


@pytest.mark.parametrize("page", ["README", "agents"])
def test_the_sample_agent_waits_at_its_refund(console, load, page):
    model = ScriptedModel([call("refund", order_id="A1", amount="30.00"), "Done."])
    session = console.start(replace(load(samples(page)[0]).support, model=model))
    assert console.request().summary == "Refund $30.00 on order A1"
    console.decide(console.request())
    assert console.results(session)[0].outcome == "ok"


def test_the_sample_front_desk_has_a_sub_agent_and_the_ready_made_tools(load):
    desk = load(samples("agents")[1]).front_desk
    assert list(desk.fixed_tools) == ["billing", "ask_operator", "hand_over"]


def test_the_sample_hooks_warn_and_label_an_id(console, load):
    recall = load(samples("agents")[2]).recall_order
    model = ScriptedModel([call(recall, order_id="A1", warehouse_id="wh_17")])
    console.start(Agent(name="depot", model=model, tools=[recall]), "Stop my parcel")
    context = console.request().context
    assert context.checks[0].text == "The customer never named order A1."
    assert context.labels == {"wh_17": "Rotterdam, frozen goods"}


def test_the_sample_workflow_opens_an_account_with_the_limit_that_was_given(console, load):
    session = console.start(load(samples("workflows")[0]).credit, "Applicant 7")
    console.decide(console.request(), "answer", value={"limit": "900"})
    console.decide(console.request())
    assert console.ending(session).text == "Opened with a limit of 900."


def test_the_tutorials_agent_reaches_its_refund_with_no_key(console, load):
    agents, script, _ = samples("tutorial")
    session = console.start(load(f"{agents}\n{script}").support, "My lamp arrived broken.")
    assert console.request(session).summary == "Refund $80 on order A1"


def test_the_tutorials_files_pass_their_own_test(tmp_path):
    agents, _, test = samples("tutorial")
    texts = [agents, test, *samples("tutorial", "toml")]
    for name, text in zip(("agents.py", "test_agents.py", "policy.toml"), texts, strict=True):
        (tmp_path / name).write_text(text)
    env = without_inherited_settings() | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
