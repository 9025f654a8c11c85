"""Runs the samples of the guides to accounts and to the audit log."""

import shlex
from pathlib import Path

import pytest

from agentconsole import Agent, Customer
from agentconsole.providers import ScriptedModel, call
from tests.harness.manual import defined_by, samples


@pytest.mark.parametrize("page", ["accounts", "audit"])
def test_the_commands_in_the_manual_succeed(console, visitors, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    charge = defined_by(*samples("accounts"))["charge"]
    script = ScriptedModel([call(charge, card="4242", amount=5)])
    console.start(Agent(name="till", model=script, tools=[charge]), customer=Customer("c-1042"))
    assert console.request().summary == "Charge $5 to card ••••••"

    for line in "".join(samples(page, "sh")).splitlines():
        command, _, appended_to = line.partition(" >> ")
        done = visitors.command(*shlex.split(command)[1:])
        assert done.exit_code == 0, f"{line}: {done.output}"
        if appended_to:
            Path(appended_to).write_text(done.stdout)
