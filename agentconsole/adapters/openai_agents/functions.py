"""Guards function tools: Python functions, sub-agents, MCP tools and hand-built ones."""

import asyncio
import copy
import inspect
import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from agents import (
    FunctionTool,
    ItemHelpers,
    ModelBehaviorError,
    ToolApprovalItem,
    ToolOutputText,
)
from agents.function_schema import FuncSchema, function_schema
from agents.tool import invoke_function_tool, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall

from agentconsole.adapters.approver import ToolCall, ToolCallApprover, invalid, noted
from agentconsole.adapters.openai_agents import internals, mcp_errors, runs
from agentconsole.adapters.openai_agents.guards import Guard
from agentconsole.client import once, scripts
from agentconsole.client.arguments import CallArguments, unvalidated, validated
from agentconsole.client.values import Outcome
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import jsonable
from agentconsole.sdk import callables
from agentconsole.sdk.errors import ToolError


def guarded(approver: ToolCallApprover, tool: FunctionTool) -> FunctionTool:
    copied = copy.copy(tool)
    copied.needs_approval = True
    copied.timeout_seconds = None  # the guard keeps it, so that waiting does not count
    copied.on_invoke_tool = FunctionGuard(approver, tool)
    return copied


class FunctionGuard(Guard):
    def __init__(self, approver: ToolCallApprover, tool: FunctionTool) -> None:
        super().__init__(approver)
        # An exception must reach us: told of an error, the model would try the write again.
        self._tool = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._tool.timeout_behavior = "raise_exception"
        self._function: Callable[..., Any] | None = getattr(tool, "__wrapped__", None)
        self._server = internals.mcp_server(tool)
        if self._server:
            mcp_errors.watch(approver, self._server)

    def proposal(self, run: runs.Run, item: ToolApprovalItem) -> ToolCall | Outcome:
        return self._call(run, item.call_id or "", item.arguments)

    async def __call__(self, ctx: ToolContext[Any], arguments: str) -> Any:
        run, name = runs.current(), f"{self._tool.name} {ctx.tool_call_id}"
        end: once.Ran | Outcome
        if internals.is_sub_agent_paused(ctx) and not run.approver:
            # A run that the program drives has no memory of the call. The SDK repeats none of it.
            end = once.Ran(await self._invoke(self._tool, ctx, arguments), "")
        else:
            end = await self._perform(run, name, ctx, arguments)
        if isinstance(end, Outcome):
            internals.forget_sub_agent(ctx)
            return end.text
        # With an output schema there is no room for a note.
        return end.value if self._tool.output_json_schema else _noted(end.value, end.note)

    async def _perform(
        self, run: runs.Run, name: str, ctx: ToolContext[Any], text: str
    ) -> once.Ran | Outcome:
        call = self._call(run, ctx.tool_call_id, text)
        run.paused.pop(name, None)
        run.sub_agent_results.pop(name, None)
        run.validated.pop((self._function, ctx.tool_call_id, text), None)
        if isinstance(call, Outcome):
            return call

        async def attempt(args: JsonObject) -> Any:
            tool = self._with_values(call.arguments.approved(args))
            ctx.tool_arguments = jsontext.dumps(args)
            with mcp_errors.raising(self.approver, self._server):
                return await self._invoke(tool, ctx, ctx.tool_arguments)

        def reported(value: Any) -> Any:
            if not internals.is_sub_agent_paused(ctx):
                return jsonable(value)
            run.paused[name] = call.reply
            run.hear_sub_agent(name, internals.sub_agent_items(ctx))
            return once.PAUSED if run.approver else "It goes on when its sub-agent does."

        return await scripts.arun(self.approver.perform(call, once.Body(attempt, reported)))

    async def _invoke(self, tool: FunctionTool, ctx: ToolContext[Any], arguments: str) -> Any:
        try:
            return await invoke_function_tool(function_tool=tool, context=ctx, arguments=arguments)
        except ModelBehaviorError as error:
            is_refusal = str(error).startswith(f"Invalid JSON input for tool {ctx.tool_name}")
            if is_refusal and not self._schema:
                raise ToolError(str(error)) from None
            raise

    def _call(self, run: runs.Run, call_id: str, text: str | None) -> ToolCall | Outcome:
        key = (self._function, call_id, text)
        try:
            arguments = run.validated.get(key) or self._arguments(json.loads(text or "{}"))
        except ValueError as error:
            return invalid(error)
        if self._function:  # kept until the call runs, so that a default factory runs once
            run.validated[key] = arguments
        # Its guardrails see only the model's arguments, so changed ones would dodge them.
        modifiable = not self._tool.tool_input_guardrails
        return run.call(call_id, self._tool.name, arguments, modifiable=modifiable)

    def _arguments(self, sent: Any) -> CallArguments[Any]:
        if not isinstance(sent, dict):
            raise ValueError("They must be a JSON object.")
        if not (schema := self._schema):
            return unvalidated(sent, self._tool.params_json_schema)

        def validate(args: JsonObject) -> Any:
            return schema.params_pydantic_model.model_validate_json(jsontext.dumps(args))

        return validated(sent, validate(sent), self._tool.params_json_schema, validate)

    @cached_property
    def _schema(self) -> FuncSchema | None:
        """The SDK's own reading of the function, if the tool was made from one."""
        if not self._function:
            return None
        return function_schema(
            callables.underlying(self._function),
            name_override=self._tool.name,
            use_docstring_info=False,
            strict_json_schema=False,
        )

    def _with_values(self, values: Any) -> FunctionTool:
        """A copy that gives the function these very values, where the SDK would validate again."""
        if not (self._function and (schema := self._schema)):
            return self._tool
        function = callables.underlying(self._function)

        async def call(ctx: ToolContext[Any], text: str) -> Any:
            args, keywords = schema.to_call_args(values)
            args = [ctx, *args] if schema.takes_context else args
            if inspect.iscoroutinefunction(function):
                return await function(*args, **keywords)
            return await asyncio.to_thread(function, *args, **keywords)

        tool = copy.copy(self._tool)
        tool.on_invoke_tool = call
        return tool


def _noted(result: Any, note: str) -> Any:
    """Put the note before a result. An image or a file keeps its type."""
    if not note:
        return result
    call = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")
    if isinstance(ItemHelpers.tool_call_output_item(call, result)["output"], str):
        return noted(note, result)
    return [ToolOutputText(text=note), *(result if isinstance(result, list | tuple) else [result])]
