import json
import os
import pty
import select
import signal
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from agentconsole import Agent, Context, tool, workflow
from agentconsole.audit.models import Entry
from agentconsole.cli import main
from agentconsole.providers import ModelError, ScriptedModel, call
from interventions.models import Interrupt
from interventions.policy import changes
from interventions.policy.rules import Rule
from sessions import registry
from sessions.log import wake
from sessions.models import Session
from tests.harness.manual import samples
from tests.harness.opinions import answer
from tests.harness.programs import wait_until
from tests.harness.stack import CLI

pytestmark = pytest.mark.slow

AGENTS = """
from pydantic import BaseModel

from agentconsole import Agent, Context, tool, workflow
from agentconsole.providers import ScriptedModel, call


class Terms(BaseModel):
    days: int
    express: bool


@tool(summary="Refund {amount}", locked=["order"], secret=["pin"])
def refund(ctx: Context, order: str, amount: int, pin: str) -> str:
    return f"Paid {amount} for {ctx.approval.by[0]}"


@workflow
def desk(ctx: Context, message: str) -> str:
    paid = ctx.call(refund, order="A\\x1b[2J\\u202e", amount=50, pin="pin-4711")
    return f"{paid}; {ctx.ask('Which terms?', answer=Terms)}"


payer = Agent(
    name="payer",
    model=ScriptedModel([call(refund, order="A", amount=5, pin="1234"), "All done."]),
    tools=[refund],
)
talker = Agent(name="talker", model=ScriptedModel(["word " * 10_000], delay=0.02))
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
def run(console, paid):
    """The command, in this process and with no terminal."""

    @tool(summary="Refund {amount}")
    def refund(amount: int) -> str:
        paid.append(amount)
        return "Paid"

    @workflow
    def echo(ctx: Context, message: str) -> str:
        return f"{message} {ctx.customer.id} {ctx.metadata} {ctx.files[0].content}"

    script = [["One moment.", call(refund, amount=5)], "Done."]
    clerk = Agent(name="clerk", model=ScriptedModel(script), tools=[refund])
    for agent in (
        echo,
        Agent(name="boss", model=ScriptedModel([call("clerk", task="Pay")]), tools=[clerk]),
        Agent(name="chat", model=ScriptedModel(["Hello\x1b[2J there.", "Again."], delay=0.01)),
        Agent(name="broken", model=ScriptedModel([ModelError("It is down.")])),
        Agent(name="short", model=ScriptedModel([call("nothing"), "Sum."]), max_steps=2),
        Agent(name="keyless", model="openai:gpt-6.2-sol"),
    ):
        console.add(agent)
    wake.send_with(None)
    return lambda *args, stdin="": CliRunner().invoke(
        main, ["run", *map(str, args)], stdin, catch_exceptions=False
    )


class Process:
    """The command as a process of its own on the test's database, at a terminal."""

    def __init__(self, folder, *args):
        (folder / "desk.py").write_text(AGENTS)
        self._terminal, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [*CLI, "run", "--agents", folder / "desk.py", *args],
            env=os.environ | {"TERM": "xterm", "LOGNAME": "newcomer"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.screen, self._read_to = b"", 0

    def expect(self, text):
        def is_shown():
            with suppress(OSError):  # it has ended
                if select.select([self._terminal], [], [], 0)[0]:
                    self.screen += os.read(self._terminal, 65536)
            return text.encode() in self.screen[self._read_to :]

        try:
            wait_until(is_shown)
        except TimeoutError:
            pytest.fail(f"{text!r} never showed after: {self.screen.decode()}")
        self._read_to = self.screen.index(text.encode(), self._read_to) + len(text.encode())

    def type(self, line):
        os.write(self._terminal, f"{line}\n".encode())

    def reply(self, prompt, line):
        self.expect(prompt)
        self.type(line)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)


@pytest.fixture
def at_terminal(db, tmp_path):
    started = []
    yield lambda *args: started.append(Process(tmp_path, *args)) or started[-1]
    for each in started:
        each.close()


def test_the_answer_alone_goes_to_standard_output_and_a_session_can_go_on(run):
    first = run("chat", "Hi")
    assert (first.exit_code, first.stdout) == (0, "Hello[U+001B][2J there.\n")
    second = run("chat", "More", "--session", Session.objects.get().id)
    assert (second.exit_code, second.stdout) == (0, "Again.\n")


def test_the_message_customer_metadata_and_files_reach_the_agent(run, tmp_path):
    (file := tmp_path / "a.txt").write_text("x")
    options = ["--customer", "c1", "--metadata", '{"a": 1}', "--file", file]
    assert run("echo", "-", *options, stdin="\ufeffHi\r\n").stdout == "Hi c1 {'a': 1} b'x'\n"


@pytest.mark.parametrize("agent", ["clerk", "boss"])
def test_with_no_terminal_it_prints_the_link_and_approves_nothing(run, paid, agent):
    done = run(agent, "Refund", stdin="a\n\n\ny\n")
    request = Interrupt.objects.get()
    assert (done.exit_code, paid, request.status) == (3, [], "open")
    assert done.stderr.split("Waiting for a person: ")[1].split()[0].endswith(str(request.id))


def test_json_lines_are_the_events_in_order_and_a_summary(run):
    lines = [json.loads(line) for line in run("clerk", "Refund", "--json").stdout.splitlines()]
    session = Session.objects.get()
    assert [line["seq"] for line in lines if "seq" in line] == list(range(1, session.last_seq + 1))
    assert {line["session"] for line in lines} == {str(session.id)}
    documented = json.loads(samples("headless", "json")[0])["data"]
    assert lines[-1]["data"].keys() == documented.keys()
    assert lines[-1]["data"]["requests"][0]["url"] == lines[-2]["url"]


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["broken", "Hi"], 1, "It is down."),
        (["short", "Hi"], 4, "max steps"),
        (["clark", "Hi"], 1, "Did you mean 'clerk'?"),
        (["keyless", "Hi"], 1, "OPENAI_API_KEY is not set"),
        (["chat", " "], 1, "Write a message"),
        (["chat", "Hi", "--as", "nobody"], 1, "Nobody is called"),
        (["chat", "Hi", "--session", "nonsense"], 1, "There is no session"),
        (["chat", "Hi", "--metadata", "[]"], 2, "give an object"),
    ],
)
def test_the_exit_status_and_the_message_say_what_went_wrong(run, args, status, words):
    done = run(*args)
    assert (done.exit_code, done.stdout.strip() in ("", "Sum.")) == (status, True)
    assert words in done.stderr


def test_at_a_terminal_a_person_edits_and_answers_and_is_audited(at_terminal):
    terminal = at_terminal("desk", "Hi")
    terminal.type("a")  # too early to count
    terminal.expect("Refund 50")
    terminal.reply("leave it open:", "")
    terminal.reply("leave it open:", "e")
    terminal.reply("amount [50]:", "lots")
    terminal.reply("Comment for the agent:", "")
    terminal.reply("Decide as [newcomer]:", "")
    terminal.reply("Add newcomer as an operator?", "y")
    terminal.expect("args.amount")
    terminal.reply("leave it open:", "e")
    terminal.reply("amount [50]:", "20")
    terminal.reply("Comment for the agent:", "Less")
    terminal.reply("[w] write an answer", "w")
    terminal.reply("days:", "3")
    terminal.reply("express (yes or no):", "yes")
    terminal.reply("Comment for the agent:", "")
    terminal.expect("Paid 20 for newcomer; days=3 express=True")

    assert terminal.process.wait(60) == 0
    assert not [raw for raw in ("pin-4711", "\x1b[2J", "\u202e") if raw.encode() in terminal.screen]
    decided = Entry.objects.filter(actor="newcomer").order_by("seq")
    assert [each.action for each in decided] == ["interrupt.modified", "interrupt.answered"]


def test_with_wait_it_goes_on_once_somebody_decides_elsewhere(at_terminal, console):
    wake.send_with(None)
    terminal = at_terminal("payer", "Hi", "--wait", "--no-prompt")
    terminal.expect("Refund 5")
    console.decide(console.request(), settle=False)
    terminal.expect("All done.")
    assert terminal.process.wait(60) == 0


def test_text_streams_to_the_terminal_and_ctrl_c_stops_the_turn(at_terminal, console):
    terminal = at_terminal("talker", "Hi")
    terminal.expect("word word word")
    terminal.process.send_signal(signal.SIGINT)
    terminal.expect("The turn ended (cancelled)")
    assert terminal.process.wait(60) == 130
    assert console.ending(Session.objects.get()).reason == "cancelled"


def test_in_production_the_turn_is_followed_whoever_runs_it(stack):
    command = [*CLI, "run", "treasurer", "Pay", "--json", "--wait"]
    with subprocess.Popen(
        command, env=stack.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            lines = map(json.loads, process.stdout)
            opened = next(line for line in lines if line["type"] == "interrupt.opened")
            stack.decide({"id": opened["data"]["interrupt_id"]}, "approve")
            assert list(lines)[-1]["data"]["text"] == "It is sent."
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert (stack.folder / f"ledger-{opened['session']}").read_text() == "5\n"


def test_it_gets_the_second_opinion_that_a_rule_waits_for(run, paid):
    registry.find("clerk").second_opinion = ScriptedModel([answer("approve")])
    rule = {"name": "r", "tool": "refund", "then": "allow", "second_opinion": True}
    changes.save([Rule.read(rule)], by="a test")

    assert (run("clerk", "Pay").exit_code, paid) == (0, [5])
