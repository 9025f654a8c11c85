import pytest
from agents import (
    Agent,
    ApplyPatchTool,
    CodeInterpreterTool,
    Computer,
    ComputerProvider,
    ComputerTool,
    CustomTool,
    HostedMCPTool,
    LocalShellTool,
    RunConfig,
    Runner,
    ShellTool,
    ToolOutputImage,
    function_tool,
    handoff,
    tool_namespace,
)
from agents.mcp import MCPServerStreamableHttp
from agents.sandbox import Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient
from agents.testing import function_call
from agents.tool_context import ToolContext
from openai.types import responses
from openai.types.responses.response_output_item import LocalShellCall, McpApprovalRequest
from pydantic import BaseModel

from agentconsole import Rejected
from agentconsole.adapters import UnguardedWarning
from agentconsole.adapters.openai_agents import ConsoleApprovals
from agentconsole.sdk.errors import SetupError
from tests.adapters.scripted import finish, openai_model, steps

PAY = ("pay", {"dollars": 100})

pytestmark = pytest.mark.filterwarnings("error::agentconsole.adapters.UnguardedWarning")


@pytest.fixture
def approvals(bot):
    return ConsoleApprovals(bot.client, "support")


@pytest.fixture
def pay(ran):
    @function_tool
    def pay(dollars: int) -> str:
        ran.append(dollars)
        return "Paid."

    return pay


def agent(*calls, name="clerk", **options):
    return Agent(name=name, model=openai_model(*calls), **options)


async def across_pauses(approvals, clerk):
    """Through saved states, as a process that stops whenever a person is needed."""
    saved = []
    result = await approvals.run(clerk, "Go.", save=saved.append, wait=False)
    while result.interruptions:
        result = await approvals.resume(clerk, saved[-1], save=saved.append, wait=False)
    return result.final_output


async def in_place(approvals, clerk):
    return (await approvals.run(clerk, "Go.")).final_output


async def streamed(approvals, clerk):
    """Driven by the program, which approves every interruption."""
    start = "Go."
    while True:
        result = Runner.run_streamed(approvals.guard_agent(clerk), start)
        async for _ in result.stream_events():
            pass
        if not result.interruptions:
            return result.final_output
        start = result.to_state()
        for each in result.interruptions:
            start.approve(each)


in_every_way = pytest.mark.parametrize("drive", [in_place, across_pauses, streamed])


def test_an_image_stays_one_after_a_modification(approvals, reviewer):
    @function_tool
    def pay(dollars: int):
        return ToolOutputImage(image_url="data:image/png;base64,AAAA")

    reviewer.modifies(dollars=1)
    clerk = agent(PAY, tools=approvals.guard([pay]))
    finish(in_place(approvals, clerk))

    note, image = clerk.model.last_call.input[-1]["output"]
    assert ("dollars" in note["text"], image["type"]) == (True, "input_image")


def test_tools_in_namespaces_and_callable_objects_are_guarded(approvals, reviewer, pay, ran):
    class Till:
        async def __call__(self, ctx: ToolContext, dollars: int, tip: int = 2) -> None:
            ran.append((ctx.tool_name, dollars, tip))

    till = function_tool(Till(), name_override="pay", strict_mode=False)
    tools = [pay, *tool_namespace(name="shop", description="The shop.", tools=[till])]
    call = function_call(*PAY, call_id="1", namespace="shop")
    finish(across_pauses(approvals, agent(call, tools=approvals.guard(tools))))

    assert (reviewer.shown, ran) == ([{"dollars": 100, "tip": 2}], [("pay", 100, 2)])


def with_bank(bank, drive, approvals, *calls, **options):
    async def run():
        async with MCPServerStreamableHttp({"url": bank.url}, name="bank", **options) as server:
            return await drive(approvals, agent(*calls, mcp_servers=[server]))

    return finish(run())


@in_every_way
def test_the_tools_of_mcp_servers_are_guarded(approvals, reviewer, bank, drive):
    reviewer.decision = lambda request: (
        {"action": "modify", "args": {"dollars": 5}} if request.args else {"action": "reject"}
    )
    told = with_bank(bank, drive, approvals, PAY, ("pay", {}))

    assert (reviewer.asked, bank.received) == (["pay", "pay"], [{"dollars": 5}])
    assert "rejected" in told


@pytest.mark.parametrize("failure", ["error result", "protocol error"])
@pytest.mark.parametrize("trust_errors", [False, True])
def test_an_mcp_error_is_an_unknown_outcome_unless_trusted(
    bot, reviewer, bank, failure, trust_errors
):
    bank.fails_with(failure)
    approvals = ConsoleApprovals(bot.client, "support", trust_errors=trust_errors)
    told = with_bank(bank, in_place, approvals, PAY)

    assert bank.ledger == ["pay"]
    assert told == ("The receipt is invalid" if trust_errors else "It went through.")


def test_an_mcp_server_that_retries_gives_a_warning(approvals, bank):
    with pytest.warns(UnguardedWarning, match="bank has max_retry_attempts"):
        with_bank(bank, in_place, approvals, max_retry_attempts=1)


@in_every_way
def test_a_guarded_sub_agent_and_its_calls_are_each_asked_about_once(
    approvals, reviewer, pay, ran, drive
):
    inner = agent(PAY, ("pay", {"dollars": 1}), name="payer", tools=approvals.guard([pay]))
    tools = approvals.guard([inner.as_tool("delegate", "Ask the payer.")])
    told = finish(drive(approvals, agent(("delegate", {"input": "Pay."}), tools=tools)))

    assert (reviewer.asked, ran) == (["delegate", "pay", "pay"], [100, 1])
    assert told == "Paid. | Paid."


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_paused_sub_agent_is_claimed_again(bot, approvals, reviewer, pay, ran, is_withdrawn):
    inner = agent(PAY, name="payer", tools=approvals.guard([pay]))
    tools = approvals.guard([inner.as_tool("delegate", "Ask the payer.")])

    def decision(request):
        if is_withdrawn and request.tool == "pay":
            bot.client.withdraw(reviewer.requests[0].id)
        return {"action": "approve"}

    reviewer.decision = decision
    clerk = agent(("delegate", {"input": "Pay."}), tools=tools)
    told = finish(approvals.run(clerk, "Go.")).final_output

    if is_withdrawn:
        assert (told.partition(":")[0], ran) == ("Not finished", [])
    else:
        assert steps(bot, reviewer.requests[0]) == ["started", "paused", "started", "finished"]


class Reason(BaseModel):
    why: str


@in_every_way
def test_a_handoff_is_asked_about_if_it_runs_code(approvals, reviewer, pay, ran, drive):
    # Each model goes by the number of results so far, so this one's first calls are never made.
    payer = agent(PAY, PAY, PAY, PAY, name="payer", tools=approvals.guard([pay]))
    paging = handoff(payer, on_handoff=lambda _, reason: ran.append(reason.why), input_type=Reason)
    transfers = [("transfer_to_payer", {"why": why}) for why in ("", "bored", "angry")]
    middle = agent(*transfers, name="middle", handoffs=[paging])
    clerk = agent(("transfer_to_middle", {}), handoffs=[handoff(middle)])
    reviewer.decision = lambda r: {"action": "reject" if r.args == {"why": "bored"} else "approve"}

    assert "rejected" in finish(drive(approvals, clerk))
    assert (reviewer.asked, ran) == (["transfer_to_payer"] * 2 + ["pay"], ["angry", 100])


def test_a_guarded_agent_guards_its_clones_sub_agents_and_later_tools(
    approvals, reviewer, pay, ran
):
    @function_tool
    def learn() -> None:
        payer = agent(function_call(*PAY, call_id="inner"), name="payer", tools=[pay])
        clerk.tools += [pay, payer.as_tool("delegate", "Ask.")]

    calls = [("learn", {}), PAY, ("delegate", {"input": "Pay."})]
    clerk = approvals.guard_agent(agent(*calls, tools=[learn])).clone(name="copy")
    finish(in_place(approvals, clerk))

    assert (reviewer.asked, ran) == (["learn", "pay", "delegate", "pay"], [100, 100])


def test_a_sandboxs_shell_is_guarded(approvals, reviewer, tmp_path):
    model = openai_model(("exec_command", {"cmd": "touch made"}))
    manifest = Manifest(root=str(tmp_path))
    clerk = SandboxAgent(name="a", model=model, capabilities=[Shell()], default_manifest=manifest)
    config = RunConfig(sandbox=SandboxRunConfig(client=UnixLocalSandboxClient()))
    reviewer.rejects()
    result = finish(approvals.run(approvals.guard_agent(clerk), "Go.", run_config=config))

    assert (reviewer.asked, "Not today" in result.final_output) == (["exec_command"], True)
    assert not (tmp_path / "made").exists()


IDS = {"id": "1", "call_id": "1", "status": "completed"}


def shell(ran):
    tool = ShellTool(executor=lambda request: ran.append(request.data.action.commands))
    args = {"commands": ["make clean"]}
    return (
        tool,
        responses.ResponseFunctionShellToolCall(type="shell_call", action=args, **IDS),
        args,
    )


def local_shell(ran):
    tool = LocalShellTool(lambda request: str(ran.append(request.data.action.command)))
    args = {"command": ["make", "clean"], "env": {}}
    return (
        tool,
        LocalShellCall(type="local_shell_call", action=args | {"type": "exec"}, **IDS),
        args,
    )


def patch(ran):
    class Editor:
        def update_file(self, operation):
            ran.append(operation.path)

    args = {"type": "update_file", "path": "a.py", "diff": "-1\n+2"}
    item = responses.ResponseApplyPatchToolCall(type="apply_patch_call", operation=args, **IDS)
    return ApplyPatchTool(Editor()), item, args


def custom(ran):
    item = responses.ResponseCustomToolCall(
        type="custom_tool_call", name="sql", input="DROP TABLE a", call_id="1"
    )
    return (
        CustomTool("sql", "Run SQL.", lambda _, sql: ran.append(sql)),
        item,
        {"input": item.input},
    )


@pytest.mark.parametrize("drive", [in_place, across_pauses])
@pytest.mark.parametrize("kind", [shell, local_shell, patch, custom])
@pytest.mark.parametrize("action", ["approve", "reject"])
def test_shells_patches_and_custom_tools_are_guarded(approvals, reviewer, ran, drive, kind, action):
    tool, item, args = kind(ran)
    reviewer.decision = lambda request: {"action": action}
    told = finish(drive(approvals, agent(item, tools=approvals.guard([tool]))))

    assert (reviewer.asked, reviewer.shown) == ([tool.name], [args])
    assert (len(ran), "rejected" in told) == ((1, False) if action == "approve" else (0, True))


def test_a_shell_runs_the_commands_that_a_reviewer_wrote(approvals, reviewer, ran):
    tool, item, _ = shell(ran)
    reviewer.modifies(commands=["make -n clean"])

    assert "commands" in finish(in_place(approvals, agent(item, tools=approvals.guard([tool]))))
    assert ran == [["make -n clean"]]


@pytest.mark.parametrize("has_provider", [False, True])
def test_each_action_on_a_computer_is_a_call_and_a_refusal_ends_the_run(
    approvals, reviewer, ran, has_provider
):
    methods = dict.fromkeys(Computer.__abstractmethods__, lambda _, *args: ran.append(args))
    own = type("Desktop", (Computer,), methods | {"screenshot": lambda _: "AAAA"})()
    provider = ComputerProvider(lambda run_context: own)
    click = {"type": "click", "x": 1, "y": 2, "button": "left"}
    actions = [click, click, {"type": "screenshot"}, {"type": "type", "text": "rm"}]
    item = responses.ResponseComputerToolCall(
        type="computer_call", actions=actions, pending_safety_checks=[], **IDS
    )
    reviewer.decision = lambda r: {"action": "reject" if "text" in r.args else "approve"}
    tools = approvals.guard([ComputerTool(provider if has_provider else own)])

    with pytest.raises(Rejected):
        finish(in_place(approvals, agent(item, tools=tools)))
    assert reviewer.asked == ["computer_click", "computer_click", "computer_type"]
    assert ran == [(1, 2, "left")] * 2


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_hosted_mcp_call_is_decided_by_the_console(approvals, reviewer, action):
    config = {"type": "mcp", "server_label": "bank", "require_approval": "never"}
    item = McpApprovalRequest(
        type="mcp_approval_request", id="1", server_label="bank", name="pay", arguments='{"a": 1}'
    )
    reviewer.decision = lambda request: {"action": action}
    clerk = agent(item, tools=approvals.guard([HostedMCPTool(config)]))
    finish(in_place(approvals, clerk))

    assert clerk.model.last_call.tools[0].tool_config["require_approval"] == "always"
    assert clerk.model.last_call.input[-1]["approve"] == (action == "approve")
    assert (reviewer.shown, reviewer.requests[0].actions) == ([{"a": 1}], ["approve", "reject"])


def test_what_is_left_out_of_guard_still_runs_with_a_warning_unless_it_is_a_read(
    bot, approvals, pay, ran
):
    hosted = CodeInterpreterTool({"type": "code_interpreter", "container": "auto"})
    clerk = agent(PAY, tools=[pay], handoffs=[agent(name="analyst", tools=[hosted])])
    with pytest.warns(UnguardedWarning) as warned:
        finish(in_place(approvals, clerk))
    assert {str(each.message).split()[0] for each in warned} == {"pay", "code_interpreter"}

    finish(in_place(ConsoleApprovals(bot.client, "support", reads=["pay", hosted.name]), clerk))
    assert ran == [100, 100]
    with pytest.raises(SetupError, match="run by the model's provider"):
        approvals.guard([hosted])


def test_a_run_that_the_program_drives_warns_of_what_only_guard_agent_reaches(approvals, pay, bank):
    async def drive(approvals, clerk):
        clerk.tools = approvals.guard([function_tool(lambda: None, name_override="refund")])
        clerk.handoffs = [handoff(agent(name="boss"), on_handoff=lambda ctx: None)]
        await Runner.run(clerk, "Go.")

    with pytest.warns(UnguardedWarning, match="guard_agent") as warned:
        with_bank(bank, drive, approvals)
    assert {str(each.message).split()[0] for each in warned} == {"bank", "transfer_to_boss"}
