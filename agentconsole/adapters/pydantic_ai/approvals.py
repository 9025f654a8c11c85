"""The capability that sends an agent's calls to the console."""

from collections.abc import Collection, Mapping
from contextvars import ContextVar
from typing import Any, Self

from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
)
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import (
    AbstractCapability,
    CapabilityOrdering,
    WrapOutputProcessHandler,
    WrapToolExecuteHandler,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.toolsets import AbstractToolset

from agentconsole.adapters.approver import ToolCallApprover
from agentconsole.adapters.pydantic_ai import output_functions, outputs, tools, unguarded
from agentconsole.client import scripts
from agentconsole.client.clients import BaseClient
from agentconsole.client.proposals import Review
from agentconsole.client.scripts import Script
from agentconsole.client.values import Outcome, Request
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.arguments import merge

# Only the text says which member of a union the model chose. It is read right after it is set.
_raw_output: ContextVar[str | JsonObject | None] = ContextVar("raw_output", default=None)


class ConsoleApprovals(AbstractCapability[Any]):
    """A capability that sends an agent's tool calls and output functions to the console.

    It waits inside the tool call, or with `wait=False` defers the call for `results` to answer.
    Either way the console's decision is what counts, never the `DeferredToolResults`.
    """

    def __init__(
        self,
        console: BaseClient,
        agent: str,
        *,
        reads: Collection[str] = (),
        reviews: Mapping[str, Review] | None = None,
        wait: bool = True,
        trust_errors: bool = False,
    ) -> None:
        super().__init__()
        self._approver = ToolCallApprover(console, agent, reads, reviews or {}, trust_errors)
        self._guard = tools.ToolGuard(self._approver, wait)

    async def results(self, deferred: DeferredToolRequests) -> DeferredToolResults:
        """Wait for the decisions on the calls that this deferred."""
        return await scripts.arun(self._results(deferred))

    def results_sync(self, deferred: DeferredToolRequests) -> DeferredToolResults:
        return scripts.run(self._results(deferred))

    def get_ordering(self) -> CapabilityOrdering:
        """Nearest to the tools, so that no other capability changes a call after its approval."""
        return CapabilityOrdering(position="innermost")

    def for_agent(self, agent: AbstractAgent[Any, Any]) -> Self:
        unguarded.warn_of_native_tools(self._approver, agent.root_capability.get_native_tools())
        return self

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        unguarded.warn_of_wrappers(self._approver, toolset)
        return tools.GuardedToolset(toolset, self._guard)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        offered = request_context.model_request_parameters
        unguarded.warn_of_native_tools(self._approver, offered.native_tools)
        unguarded.warn_of_external_tools(self._approver, offered.function_tools)
        return request_context

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        """Let a tool with `requires_approval=True` reach the console like any other."""
        ours = {
            call.tool_call_id: True
            for call in requests.approvals
            if self._approver.guards(call.tool_name)
            and not _metadata(requests, call).keys() & {tools.REQUEST, tools.PAUSED}
        }
        return requests.build_results(approvals=ours) if ours else None

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        """Guard a tool that another capability adds around the guarded toolset."""
        if tools.IN_GUARDED_TOOLSET in (tool_def.metadata or {}):
            return await handler(args)
        assert ctx.tool_manager is not None
        tool = (ctx.tool_manager.tools or {})[call.tool_name]
        return await self._guard.call(ctx, call.tool_name, args, tool, lambda _, a: handler(a))

    async def before_output_validate(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: str | JsonObject
    ) -> str | JsonObject:
        _raw_output.set(output)
        return output

    async def wrap_output_process(
        self,
        ctx: RunContext[Any],
        *,
        output_context: OutputContext,
        output: Any,
        handler: WrapOutputProcessHandler,
    ) -> Any:
        raw = output_context.tool_call.args if output_context.tool_call else _raw_output.get()
        function = output_functions.find(ctx, output_context, output, raw)
        if function and self._approver.guards(function.name):
            return await outputs.guard(self._approver, ctx, function, output, handler)
        return await handler(output)

    async def before_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        return outputs.before_function(output_context, output)

    async def on_output_process_error(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, error: Exception
    ) -> Any:
        outputs.note_error(output_context, error)
        raise error

    def _results(self, deferred: DeferredToolRequests) -> Script[DeferredToolResults]:
        results = DeferredToolResults()
        for call in deferred.approvals:
            if request := _metadata(deferred, call).get(tools.REQUEST):
                verdict = yield from self._approver.verdict(request, wait=True)
                results.approvals[call.tool_call_id] = _approval(call, verdict)
        return results


def _metadata(deferred: DeferredToolRequests, call: ToolCallPart) -> JsonObject:
    return deferred.metadata.get(call.tool_call_id, {})


def _approval(call: ToolCallPart, verdict: Request | Outcome) -> ToolApproved | ToolDenied:
    """Turn a verdict into Pydantic AI's approval or denial.

    `override_args` is the model's arguments with the changes, so its secrets are not masked.
    """
    if isinstance(verdict, Outcome):
        return ToolDenied(verdict.text)
    if verdict.revision == 1 or verdict.args is None:
        return ToolApproved()
    proposed = getattr(verdict, "proposed_args", None)
    return ToolApproved(override_args=merge(verdict.args, proposed, call.args_as_dict()))
