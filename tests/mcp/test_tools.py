import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agentconsole import Agent
from agentconsole.mcp import McpTools
from agentconsole.providers import ScriptedModel, call
from agentconsole.runtime import loops
from agentconsole.sdk.errors import SetupError
from agentconsole.testing import tool_context
from interventions.policy import changes, files
from sessions import actions
from sessions.log import events
from tests.harness.manual import defined_by, samples
from tests.harness.programs import free_port, wait_until

SERVER = Path(__file__).with_name("billing_server.py")


class Billing:
    """One server for many tests, since each start takes a second."""

    def __init__(self, folder, transport):
        self.folder = folder
        self.port = free_port() if transport == "http" else None
        self.reach = {"command": [sys.executable, SERVER], "cwd": folder}
        if self.port:
            self.reach = {"url": f"http://127.0.0.1:{self.port}/mcp"}
        self.tools = McpTools(**self.reach, options={"balance": {"effect": "read"}})
        self._process = None

    @property
    def ledger(self):
        return (self.folder / "ledger").read_text().splitlines()

    def start(self):
        if self.port and not self._is_listening():
            self.end_own_process()
            command = [sys.executable, SERVER, str(self.port)]
            self._process = subprocess.Popen(command, cwd=self.folder)
            wait_until(self._is_listening)

    def kill(self):
        pid = int((self.folder / "pid").read_text())
        os.kill(pid, signal.SIGKILL)
        self.end_own_process()
        wait_until(lambda: not is_alive(pid))

    def end_own_process(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    both = {way: Billing(tmp_path_factory.mktemp(way), way) for way in ("stdio", "http")}
    yield both
    for each in both.values():
        each.tools.close()
        each.end_own_process()


@pytest.fixture
def billing(servers, transport):
    (servers[transport].folder / "ledger").write_text("")
    servers[transport].start()
    return servers[transport]


over_both = pytest.mark.parametrize("transport", ["stdio", "http"])
over_http = pytest.mark.parametrize("transport", ["http"])


def clerk(tools, *script):
    return Agent(name="clerk", model=ScriptedModel([*script, "Done."]), tools=[tools])


@over_both
def test_a_read_runs_and_a_write_waits_whatever_the_server_hints(console, billing):
    script = [call("balance", payee="Ann"), call("pay", payee="Ann", amount=40)]
    session = console.start(clerk(billing.tools, *script))
    assert [each.result for each in console.results(session)] == ["We owe Ann 40."]
    request = console.request(session)
    assert (request.effect, billing.ledger) == ("write", [])

    console.decide(request, "modify", args={"payee": "Ann", "amount": 4})
    assert billing.ledger == ["Ann 4"]
    assert console.results(session)[-1].result.endswith("Paid 4.")


@over_both
def test_bad_arguments_and_a_failed_read_go_back_to_the_model(console, billing):
    script = [call("pay", payee="Ann", amount="lots"), call("balance", payee="nobody")]
    session = console.start(clerk(billing.tools, *script))
    assert [each.outcome for each in console.results(session)] == ["invalid", "error"]
    assert console.requests(session, status=None) == []


@over_both
@pytest.mark.parametrize("payee", ["raises", "dies"])
def test_a_write_that_fails_halfway_is_an_unknown_outcome(console, billing, payee):
    session = console.start(clerk(billing.tools, call("pay", payee=payee, amount=1)))
    console.decide(console.request(session))
    doubt = console.request(session)
    assert doubt.kind == "unknown_outcome"

    console.decide(doubt, "answer", value="It went through.")
    assert (billing.ledger, console.ending(session).text) == ([f"{payee} 1"], "Done.")


@over_both
def test_a_server_that_died_while_the_request_waited_is_reached_again(console, billing):
    script = [call("balance", payee="Ann"), call("pay", payee="Ann", amount=1)]
    session = console.start(clerk(billing.tools, *script))
    billing.kill()
    billing.start()
    console.decide(console.request(session))
    assert (billing.ledger, console.results(session)[1].outcome) == (["Ann 1"], "ok")


@over_both
def test_no_write_runs_in_a_rehearsal(console, billing):
    script = [call("pay", payee="Ann", amount=1), call("balance", payee="Ann")]
    session = console.start(clerk(billing.tools, *script))
    approval = events.InterruptResolved(
        interrupt_id=str(console.request(session).id), outcome="approved", by="operator"
    )
    bounds = {"max_steps": 5, "token_budget": 10_000}
    rehearsal = console.settle(
        actions.rehearse(session.id, approval, by=console.person(), **bounds)
    )
    assert [each.outcome for each in console.results(rehearsal)] == ["simulated", "ok"]
    assert billing.ledger == []


@over_http
def test_the_author_can_trust_a_servers_hints_and_errors(console, billing):
    hinted = McpTools(**billing.reach, trust_hints=True, prefix="bank_")
    effects = {each.name: each.effect for each in loops.resolved(hinted(tool_context()))}
    assert effects == {
        "bank_balance": "read",
        "bank_pay": "idempotent",
        "bank_files_receipt": "write",
    }
    hinted.close()

    trusted = McpTools(**billing.reach, trust_errors=True)
    session = console.start(clerk(trusted, call("pay", payee="raises", amount=1)))
    console.decide(console.request(session))
    assert console.results(session)[0].outcome == "error"
    trusted.close()


@over_http
def test_a_call_carries_its_idempotency_key_and_an_image_is_named(console, billing):
    session = console.start(clerk(billing.tools, call("files_receipt", ctx="No.")))
    console.decide(console.request(session))
    (finished,) = console.results(session)
    assert finished.result.splitlines() == [
        f"No. {session.id}:{finished.call_id}",
        "[image/png content, which is not shown]",
    ]


@over_http
def test_a_misspelt_tool_fails_the_turn_with_the_names_that_exist(console, billing):
    tools = McpTools(**billing.reach, options={"balanse": {"effect": "read"}})
    assert (
        "no tool 'balanse'. It has: balance" in console.ending(console.start(clerk(tools))).detail
    )
    tools.close()


@over_http
def test_an_approved_call_is_not_run_on_a_server_that_is_down_or_has_changed(console, billing):
    agent = clerk(tools := McpTools(**billing.reach), call("pay", payee="Ann", amount=1))
    first, second = console.start(agent), console.start(agent)
    billing.kill()
    console.decide(console.request(first))
    assert "cannot be reached" in console.results(first)[0].result

    (billing.folder / "upgraded").touch()
    billing.start()
    (billing.folder / "upgraded").unlink()
    console.decide(console.request(second))
    assert "has changed or removed pay" in console.results(second)[0].result
    assert billing.ledger == []
    tools.close()
    billing.kill()


@pytest.mark.parametrize(
    "command", ["no-such-program --key=secret", [sys.executable, "-c", "'secret'"]]
)
def test_a_server_that_does_not_start_fails_the_turn_and_its_arguments_stay_hidden(
    console, command
):
    ending = console.ending(console.start(clerk(McpTools(command=command))))
    assert (ending.reason, "secret" in ending.detail) == ("failed", False)
    assert "cannot be reached" in ending.detail


@pytest.mark.parametrize("reach", [{}, {"url": "localhost"}, {"command": "a", "url": "http://b"}])
def test_one_way_to_reach_the_server_is_needed(reach):
    with pytest.raises(SetupError, match="either command="):
        McpTools(**reach)


def test_the_manuals_sample_works_and_a_rule_can_name_its_tool(console, tmp_path, monkeypatch):
    shutil.copy(SERVER, tmp_path)
    monkeypatch.chdir(tmp_path)
    sample = defined_by(samples("mcp")[0])
    sample["clerk"].model = model = ScriptedModel([call("pay", payee="Ann", amount=4)])
    console.add(sample["clerk"])
    rule = 'rule = [{name = "payments", tool = "pay", when = "args.amount > 1", then = "ask"}]'
    changes.save(files.read_rules(rule), by="test")
    request = console.request(console.start(sample["clerk"]))
    assert (request.summary, request.rule) == ("Pay 4 to Ann", "payments")
    assert [each.name for each in model.requests[0].tools] == ["balance", "pay"]
    sample["billing"].close()
    assert not is_alive(int((tmp_path / "pid").read_text()))
