import json
import re
import sys
from pathlib import Path

import pytest

from agentconsole import Agent, Context, tool
from agentconsole.mcp import McpTools
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.model import ModelError
from tests.harness.manual import read_page
from tests.harness.opinions import answer

SAMPLE = re.search(r"```json\n(.+)\n", read_page("evals"))[1]
CASE = json.loads(SAMPLE)


def refund(amount, order_id="7", **more):
    return call("refund", order_id=order_id, amount=amount, **more)


def write(evals, *changes):
    evals.file.write_text("".join(json.dumps(CASE | each) + "\n" for each in changes))


RIGHT, MODIFIED, REJECTED = {"expected": CASE["proposed"]}, {}, {"expected": None}
LOOKUP = call("find_order", order_id="9")


@pytest.mark.parametrize(
    ("case", "script", "said", "status"),
    [
        (RIGHT, [refund(80.0)], "1 still right", 0),
        (RIGHT, [refund("many"), refund(80)], "1 still right", 0),
        (RIGHT, [refund(81)], 'newly wrong: refund. amount is "81", not "80"', 1),
        (RIGHT, [[refund(80), refund(80)]], "newly wrong: refund. It also calls refund", 1),
        (RIGHT, ["Sure?\x1b[2J"], r"newly wrong: refund. It answers “Sure?\x1b[2J”", 1),
        (RIGHT, lambda _: LOOKUP, "It makes no such call in 10 steps.", 1),
        (RIGHT, [ModelError("Down.")], "cases.jsonl:1: failed: Down.", 2),
        (MODIFIED, [refund(80)], "1 still wrong", 0),
        (MODIFIED, [refund("40.00")], "1 fixed", 0),
        (MODIFIED, ["No."], "1 still wrong", 0),
        (REJECTED, [refund(80)], "still wrong: refund. It makes the same call.", 0),
        (REJECTED, ["No."], "1 fixed", 0),
        (REJECTED, [refund(79)], "unclear: refund. It now calls refund", 0),
        (REJECTED, [LOOKUP, "No."], "unclear: refund. It answers “No.” The recording lacks", 0),
    ],
)
def test_what_the_model_does_now_is_judged(queue, evals, case, script, said, status):
    write(evals, case)

    done = evals.run_as(queue.agent, script)

    assert said in done.stdout
    assert (done.exit_code, queue.paid) == (status, [])
    assert "Running: 1 of 1" in done.stderr


def test_free_text_can_be_ignored(queue, evals):
    write(evals, {"expected": {"tool": "refund", "args": CASE["proposed"]["args"] | {"note": "a"}}})
    script = [refund(80, note="b")]

    assert "1 still wrong" in evals.run_as(queue.agent, script).stdout
    assert "1 fixed" in evals.run_as(queue.agent, script, "--ignore", "refund.note").stdout
    assert "Did you mean 'refund.note'?" in evals.run("--ignore", "refund.nite").stderr


def test_a_model_may_take_the_recorded_steps_in_another_order(queue, console, evals):
    queue.agent.model = ScriptedModel([LOOKUP, [refund(10), refund(99, "8")], "Done."])
    console.start("support")
    first, second = console.requests()
    console.decide(first)
    console.decide(second, "modify", args={"order_id": "8", "amount": "20"})
    evals.export()

    done = evals.run_as(queue.agent, [None, LOOKUP, refund(20, "8"), refund(10)])

    assert "2 cases: 1 fixed, 0 still wrong, 0 newly wrong, 1 still right." in done.stdout
    longest = max((each.messages for each in queue.agent.model.requests), key=len)
    assert [each.text for each in longest[2::2]] == ["Found", "Found", "Refunded 20"]
    assert queue.paid == [10, 20]


def test_no_tool_hook_or_sub_agent_runs(console, evals, tmp_path):
    ran = []
    hooks = dict.fromkeys(
        ("check", "preview", "evidence", "warnings", "labels", "summary"), ran.append
    )

    @tool(effect="read", **hooks)
    def look(order_id: str) -> str:
        ran.append("look")

    @tool(name="refund", **hooks)
    def pay_back(order_id: str, amount: int) -> str:
        ran.append("refund")

    server = Path(__file__).parents[3] / "mcp" / "billing_server.py"
    billing = McpTools(
        command=[sys.executable, server], cwd=tmp_path, options={"pay": {"effect": "read"}}
    )
    clerk = Agent(name="clerk", model=ScriptedModel(ran.append))
    reads = [call(look, order_id="7"), call("clerk", task="Go"), call("pay", payee="A", amount=1)]
    agent = Agent(
        name="support",
        model=ScriptedModel([reads, refund(40)]),
        instructions=lambda ctx: f"{ctx.metadata['brand']}: {ctx.messages[0].text[:6]}",
        tools=[look, pay_back, clerk, billing],
    )
    console.add(agent)
    write(evals, {"metadata": {"brand": "Fern"}})
    try:
        assert "1 fixed" in evals.run().stdout
    finally:
        billing.close()
    assert agent.model.requests[0].instructions == "Fern: Refund"
    assert "pay" in [each.name for each in agent.model.requests[0].tools]

    def through_the_context(ctx: Context):
        return ctx.call(look, order_id="7")

    for agent.instructions in (lambda ctx: look("7"), through_the_context):
        agent.toolsets = []
        done = evals.run()
        assert (done.exit_code, "1 failed" in done.stdout) == (2, True)
    assert (ran, (tmp_path / "ledger").exists()) == ([], False)
    look("7")
    assert ran == ["look"]


def test_a_second_opinion_is_scored_against_the_people(queue, console, second, evals):
    right, wrong = queue.request("50"), queue.request("90")
    second.says("approve")
    console.decide(right)
    console.decide(wrong, "reject", comment="Far too much")
    evals.export()

    done = evals.run("--second-opinion")
    assert (done.exit_code, "0 caught, 1 missed, 0 false alarm, 1 agreed" in done.stdout) == (
        0,
        True,
    )
    assert "Far too much" not in str(second.model.requests)

    second.reply = answer("reject", "No.")
    done = evals.run("--second-opinion")
    assert done.exit_code == 1
    assert "cases.jsonl:1: false alarm (newly wrong): refund. No." in done.stdout
    assert "1 caught" in done.stdout

    second.reply = "Hmm"
    assert "2 unsure" in evals.run("--second-opinion").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_read(queue, evals, encoding):
    evals.file.write_bytes(f"{SAMPLE}\r\n\r\n{SAMPLE}".encode(encoding))

    assert "cases.jsonl:3: fixed" in evals.run_as(queue.agent, [refund(40)]).stdout


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (SAMPLE[:40], ":2: This is not JSON"),
        (f"[{SAMPLE}]", ":2: This is not an object."),
        (SAMPLE.replace("expected", "expcted"), ":2: `expected` is missing. `expcted` is not a"),
        (SAMPLE.replace("half", "hälf"), ":2: This is not UTF-8."),
        (SAMPLE.replace("support", "suport"), ":2: There is no agent named 'suport'. Did you"),
        (json.dumps(CASE | {"conversation": []}), ":2: A case needs a `conversation`"),
        (json.dumps(CASE | {"version": 2}), ":2: A newer agentconsole wrote this case."),
    ],
)
def test_a_mistake_is_named_with_its_line_before_any_model_is_asked(queue, evals, line, said):
    evals.file.write_bytes(f"{SAMPLE}\n{line}\n".encode("latin-1"))

    done = evals.run()

    assert (done.exit_code, queue.model.requests) == (2, [])
    assert said in done.stderr
