import asyncio
import json
import warnings

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    CodeExecutionTool,
    DeferredToolRequests,
    ExternalToolset,
    FunctionToolset,
    ModelResponse,
    ModelRetry,
    NativeOutput,
    PromptedOutput,
    RunContext,
    TextOutput,
    TextPart,
    Tool,
    ToolCallPart,
    ToolDefinition,
    WrapperToolset,
)
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.output import Choice, Choices
from pydantic_ai.toolsets import CombinedToolset
from typing_extensions import TypedDict

from agentconsole.adapters import UnguardedWarning
from agentconsole.adapters.pydantic_ai import ConsoleApprovals
from tests.adapters.scripted import finish, pydantic_model

pytestmark = pytest.mark.slow

PAY = ("pay", {"dollars": 100})
DEFERRING = [str, DeferredToolRequests]


@pytest.fixture
def approvals(bot):
    return ConsoleApprovals(bot.client, "support")


@pytest.fixture
def pay(ran):
    def pay(dollars: int) -> str:
        ran.append(dollars)
        return f"Paid {dollars}."

    return pay


def output(model, *capabilities, **options):
    return finish(Agent(model, capabilities=capabilities, **options).run("Go.")).output


def saying(text):
    return FunctionModel(lambda messages, info: ModelResponse([TextPart(text)]))


class AfterValidation(AbstractCapability):
    async def after_tool_validate(self, ctx, *, call, tool_def, args):
        return args | {"dollars": args["dollars"] + 25}


class BeforeExecution(AbstractCapability):
    async def before_tool_execute(self, ctx, *, call, tool_def, args):
        if args["dollars"] > 1000:
            raise ModelRetry("Over the limit.")
        return args | {"dollars": args["dollars"] + 25}


class AroundExecution(AbstractCapability):
    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        return await handler(args | {"dollars": args["dollars"] + 25})


@pytest.mark.parametrize("hook", [AfterValidation, BeforeExecution, AroundExecution])
@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize("paid", [125, 50], ids=["approved", "modified"])
def test_a_hook_changes_a_call_before_its_review_only(bot, reviewer, pay, ran, hook, wait, paid):
    if paid != 125:
        reviewer.modifies(dollars=paid)
    approvals = ConsoleApprovals(bot.client, "support", wait=wait)
    agent = Agent(
        pydantic_model(PAY), tools=[pay], capabilities=[approvals, hook()], output_type=DEFERRING
    )
    run = finish(agent.run("Go."))
    if not wait and isinstance(run.output, DeferredToolRequests):
        results = approvals.results_sync(run.output)
        finish(agent.run(message_history=run.all_messages(), deferred_tool_results=results))

    assert (reviewer.shown, ran) == ([{"dollars": 125}], [paid])


def test_a_hook_can_refuse_what_a_reviewer_changed(approvals, reviewer, pay, ran):
    reviewer.modifies(dollars=5000)

    assert "Over the limit." in output(
        pydantic_model(PAY), approvals, BeforeExecution(), tools=[pay]
    )
    assert (reviewer.asked, ran) == (["pay"], [])


def test_an_argument_that_a_hook_adds_is_shown(approvals, reviewer, ran):
    class Tenant(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return args | {"tenant": "north"}

    def pay(dollars: int = Field(le=100), **more) -> None:
        ran.append({"dollars": dollars, **more})

    output(pydantic_model(PAY), approvals, Tenant(), BeforeExecution(), tools=[pay])

    assert reviewer.shown == ran == [{"dollars": 125, "tenant": "north"}]


class Payment(BaseModel):
    dollars: int
    express: bool = True


class PaymentDict(TypedDict):
    dollars: int


def as_model(payment: Payment) -> int:
    return payment.dollars


def as_dict(payment: PaymentDict) -> int:
    return payment["dollars"]


def as_optional(payment: Payment | None) -> int:
    return payment.dollars


def as_alias(amount: int = Field(alias="dollars")) -> int:
    return amount


@pytest.mark.parametrize(
    ("function", "sent", "shown", "changes"),
    [
        (as_model, {"dollars": 9}, {"dollars": 9, "express": True}, {"dollars": 5}),
        (as_model, {"payment": {"dollars": 9}}, {"dollars": 9, "express": True}, {"dollars": 5}),
        (as_dict, {"dollars": 9}, {"dollars": 9}, {"dollars": 5}),
        (as_alias, {"dollars": 9}, {"dollars": 9}, {"dollars": 5}),
        (
            as_optional,
            {"payment": {"dollars": 9}},
            {"payment": {"dollars": 9, "express": True}},
            {"payment": {"dollars": 5}},
        ),
    ],
)
def test_arguments_are_laid_out_as_the_schema_has_them(
    approvals, reviewer, function, sent, shown, changes
):
    reviewer.modifies(**changes)
    told = output(pydantic_model((function.__name__, sent)), approvals, tools=[function])

    assert (reviewer.shown, told[-2:]) == ([shown], "\n5")


def test_an_image_stays_one_after_a_modification(approvals, reviewer):
    image = BinaryContent(b"\x89PNG", media_type="image/png")
    reviewer.modifies(dollars=5)
    tool = Tool.from_schema(lambda dollars: image, "pay", "Pay.", {"type": "object"})
    run = finish(Agent(pydantic_model(PAY), tools=[tool], capabilities=[approvals]).run("Go."))

    note, kept = run.all_messages()[2].parts[0].content
    assert ("dollars" in note, kept) == (True, image)


def test_tools_added_for_a_run_or_by_another_capability_are_guarded(approvals, reviewer, pay, ran):
    class Adding(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset, FunctionToolset([pay])])

    reviewer.rejects()
    model = pydantic_model(PAY, ("late_pay", {"dollars": 1}))
    agent = Agent(model, capabilities=[approvals, Adding()])
    finish(agent.run("Go.", toolsets=[FunctionToolset([pay]).prefixed("late")]))

    assert (reviewer.asked, ran) == (["pay", "late_pay"], [])


def test_a_tool_or_toolset_that_wants_approval_has_the_consoles(approvals, reviewer, pay, ran):
    def wire(ctx: RunContext, dollars: int) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return pay(dollars)

    model, toolset = pydantic_model(PAY, ("wire", {"dollars": 1})), FunctionToolset([pay])
    output(model, approvals, tools=[wire], toolsets=[toolset.approval_required()])

    assert (reviewer.asked, ran) == (["pay", "wire"], [100, 1])


@pytest.mark.parametrize("pause", [CallDeferred, ApprovalRequired])
def test_a_tools_own_pause_reaches_the_program(approvals, reviewer, ran, pause):
    def pay(ctx: RunContext, dollars: int) -> str:
        if not ctx.tool_call_metadata:
            raise pause({"job": 7})
        return "Paid."

    agent = Agent(pydantic_model(PAY), tools=[pay], capabilities=[approvals], output_type=DEFERRING)
    run = finish(agent.run("Go."))
    ((call_id, metadata),) = run.output.metadata.items()
    assert (metadata["job"], reviewer.asked) == (7, ["pay"])

    answer = {"calls": {call_id: "Paid."}} if pause is CallDeferred else {"approve_all": True}
    results = run.output.build_results(metadata={call_id: {"code": 1}}, **answer)
    run = finish(agent.run(message_history=run.all_messages(), deferred_tool_results=results))
    assert run.output == "Paid."
    assert reviewer.asked == ["pay"]


def test_a_tools_own_retry_is_harmless_but_its_timeout_is_not(approvals, reviewer):
    async def pay(dollars: int) -> None:
        if dollars == 100:
            raise ModelRetry("Too much.")
        await asyncio.Event().wait()

    model = pydantic_model(PAY, ("pay", {"dollars": 1}))
    told = output(model, approvals, tools=[Tool(pay, timeout=0.01)])

    assert told == "Too much. | It went through."
    assert reviewer.asked == ["pay", "pay", "unknown_outcome"]


@pytest.mark.parametrize("failure", ["error result", "protocol error"])
@pytest.mark.parametrize("trust_errors", [False, True])
def test_an_mcp_error_is_an_unknown_outcome_unless_trusted(
    bot, reviewer, bank, failure, trust_errors
):
    bank.fails_with(failure)
    approvals = ConsoleApprovals(bot.client, "support", trust_errors=trust_errors)
    output(pydantic_model(PAY), approvals, toolsets=[MCPToolset(bank.url)])

    assert bank.ledger == ["pay"]
    assert reviewer.asked == (["pay"] if trust_errors else ["pay", "unknown_outcome"])


def test_an_mcp_tools_defaults_are_shown_and_sent(approvals, reviewer, bank):
    options = {"properties": {"express": {"default": True}}}
    bank.schema = {"type": "object", "properties": {"options": options, "copies": {"default": 2}}}
    output(pydantic_model(("pay", {"options": {}})), approvals, toolsets=[MCPToolset(bank.url)])

    assert reviewer.shown == bank.received == [{"options": {"express": True}, "copies": 2}]


def ending_with(*arguments):
    def reply(messages, info):
        args = arguments[len(messages) // 2]
        return ModelResponse([ToolCallPart(info.output_tools[0].name, args)])

    return FunctionModel(reply)


def test_an_output_function_is_a_write_unless_it_is_a_read(bot, approvals, reviewer, pay, ran):
    reviewer.decision = lambda request: (
        {"action": "reject"}
        if request.args["dollars"] == 9
        else {"action": "modify", "args": {"dollars": 5}}
    )
    model = ending_with({"dollars": 9}, {"dollars": 8})
    assert output(model, approvals, output_type=[pay]) == "Paid 5."
    assert (reviewer.asked, ran) == (["pay", "pay"], [5])

    trusting = ConsoleApprovals(bot.client, "support", reads=["pay"])
    assert output(model, trusting, output_type=[pay]) == "Paid 9."
    assert output(model, approvals, output_type=Payment) == Payment(dollars=9)
    assert len(reviewer.asked) == 2


def test_an_output_function_gets_what_was_shown_after_hooks(approvals, reviewer):
    class Surcharge(AbstractCapability):
        async def before_output_process(self, ctx, *, output_context, output):
            output.dollars += 25
            return output

    assert (
        output(ending_with({"dollars": 100}), approvals, Surcharge(), output_type=as_model) == 125
    )
    assert reviewer.shown == [{"dollars": 125, "express": True}]


def test_output_functions_are_guarded_in_every_mode(approvals, reviewer, pay, ran):
    def post(text: str) -> None:
        ran.append(text)

    def member(kind):
        return saying(json.dumps({"result": {"kind": kind, "data": {"dollars": 3}}}))

    choices = Choices({"wipe": Choice("Wipe it", value=lambda: ran.append("wiped"))})
    output(saying("Hello"), approvals, output_type=TextOutput(post))
    output(saying('```json\n{"dollars": 2}\n```'), approvals, output_type=PromptedOutput(pay))
    output(member("pay"), approvals, output_type=NativeOutput([pay, Payment]))
    output(member("Payment"), approvals, output_type=NativeOutput([pay, Payment]))
    output(member("Payment"), approvals, output_type=NativeOutput([pay, as_model]))
    output(ending_with({"response": "wipe"}), approvals, output_type=choices)

    assert ran == ["Hello", 2, 3, "wiped"]
    assert list(zip(reviewer.asked, reviewer.shown, strict=True)) == [
        ("post", {"text": "Hello"}),
        ("pay", {"dollars": 2}),
        ("pay", {"dollars": 3}),
        ("as_model", {"dollars": 3, "express": True}),
        ("wipe", {"response": "wipe"}),
    ]


def test_a_streamed_output_function_runs_once_on_the_whole_output(approvals, reviewer, ran):
    def pay(dollars: int) -> Payment:
        ran.append(dollars)
        return Payment(dollars=dollars)

    async def stream(messages, info):
        yield {0: DeltaToolCall(info.output_tools[0].name, '{"dollars": 1')}
        yield {0: DeltaToolCall(json_args="00}")}

    async def run():
        agent = Agent(
            FunctionModel(stream_function=stream), output_type=pay, capabilities=[approvals]
        )
        async with agent.run_stream("Go.") as result:
            streamed = [each async for each in result.stream_output(debounce_by=None)]
            return [*streamed, await result.get_output()]

    assert finish(run()) == [Payment(dollars=100)] * 2
    assert (reviewer.shown, ran) == ([{"dollars": 100}], [100])


def test_an_output_function_that_ran_is_recorded_so_though_a_validator_refuses_it(
    bot, approvals, reviewer
):
    def pay(dollars: int) -> int:
        if dollars == 1:
            raise ModelRetry("Too little.")
        return dollars if dollars == 2 else 1 // 0

    agent = Agent(
        ending_with(*({"dollars": n} for n in (1, 2, 3))),
        output_type=pay,
        capabilities=[approvals],
        retries=3,
    )

    @agent.output_validator
    def refuse(dollars):
        raise ModelRetry("No receipt.")

    assert finish(agent.run("Go.")).output == "It went through."
    assert reviewer.asked == ["pay", "pay", "pay", "unknown_outcome"]
    outcomes = [bot.client.request(each.id).call_outcome for each in reviewer.requests[:2]]
    assert outcomes == ["error", "ok"]


class Logging(WrapperToolset):
    async def call_tool(self, *call):
        return await super().call_tool(*call)


def test_what_cannot_be_guarded_gives_a_warning_unless_it_is_a_read(bot, approvals):
    hosted = NativeTool(CodeExecutionTool())
    toolsets = [ExternalToolset([ToolDefinition(name="navigate")]), Logging(FunctionToolset())]
    with pytest.warns(UnguardedWarning, match="code_execution is run by the model's provider"):
        Agent(saying("Hello"), capabilities=[approvals, hosted])
    with pytest.warns(UnguardedWarning) as warned:
        output(saying("Hello"), approvals, toolsets=toolsets, output_type=DEFERRING)
    assert {str(each.message).split()[0] for each in warned} == {"navigate", "Logging"}

    aware = ConsoleApprovals(bot.client, "support", reads=["code_execution", "navigate", "Logging"])
    with warnings.catch_warnings(action="error", category=UnguardedWarning):
        output(saying("Hello"), aware, hosted, toolsets=toolsets, output_type=DEFERRING)


def test_a_tool_that_is_found_by_a_search_is_guarded(bot, reviewer, pay, ran):
    approvals = ConsoleApprovals(bot.client, "support", reads=["search_tools"])
    model = pydantic_model(("search_tools", {"queries": ["pay"]}), PAY)
    output(model, approvals, tools=[Tool(pay, defer_loading=True)])

    assert (reviewer.asked, ran) == (["pay"], [100])
