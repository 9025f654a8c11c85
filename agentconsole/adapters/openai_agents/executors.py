"""Guards the tools whose code gets a command, a patch or free text, and hosted MCP calls."""

import json
from dataclasses import replace
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    LocalShellCommandRequest,
    MCPToolApprovalFunctionResult,
    MCPToolApprovalRequest,
    ShellCommandRequest,
    ShellResult,
    ToolApprovalItem,
)
from agents.tool_context import ToolContext

from agentconsole.adapters.approver import ToolCall, ToolCallApprover, noted
from agentconsole.adapters.openai_agents import runs
from agentconsole.adapters.openai_agents.guards import Guard, awaited, plain_call
from agentconsole.client.values import Outcome
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.errors import ToolError

_TEXT = {"type": "string"}
_INPUT = {"type": "object", "properties": {"input": _TEXT}, "required": ["input"]}
_COMMANDS = {
    "type": "object",
    "properties": {"commands": {"type": "array", "items": _TEXT, "minItems": 1}},
    "required": ["commands"],
}
_PATCH_FIELDS = ("type", "path", "diff", "move_to")


class _ExecutorGuard(Guard):
    def __init__(self, approver: ToolCallApprover, name: str, executor: Any) -> None:
        super().__init__(approver)
        self._name = name
        self._executor = executor


class CustomGuard(_ExecutorGuard):
    def proposal(self, run: runs.Run, item: ToolApprovalItem) -> ToolCall:
        args = {"input": _raw(item).get("input")}
        return plain_call(run, item.call_id or "", self._name, args, _INPUT)

    async def __call__(self, ctx: ToolContext[Any], text: str) -> Any:
        def run(args: JsonObject) -> Any:
            ctx.tool_arguments = args["input"]
            return self._executor(ctx, args["input"])

        args = {"input": text}
        end = await self.perform(self._name, args, run, call_id=ctx.tool_call_id, schema=_INPUT)
        return end.text if isinstance(end, Outcome) else noted(end.note, str(end.value))


class ShellGuard(_ExecutorGuard):
    def proposal(self, run: runs.Run, item: ToolApprovalItem) -> ToolCall | None:
        if not (commands := _raw(item).get("action", {}).get("commands")):
            return None
        return plain_call(run, item.call_id or "", self._name, {"commands": commands}, _COMMANDS)

    async def __call__(self, request: ShellCommandRequest) -> Any:
        data = request.data

        def run(args: JsonObject) -> Any:
            if args["commands"] == data.action.commands:
                return self._executor(request)
            action = replace(data.action, commands=args["commands"])
            return self._executor(replace(request, data=replace(data, action=action, raw=None)))

        args = {"commands": data.action.commands}
        end = await self.perform(self._name, args, run, call_id=data.call_id, schema=_COMMANDS)
        if isinstance(end, Outcome):
            if end.status != "ok":
                raise ToolError(end.text)  # the SDK tells the model, as a command that failed
            return end.text
        if not isinstance(end.value, ShellResult):
            return noted(end.note, str(end.value))
        for first in end.value.output[:1]:
            first.stdout = noted(end.note, first.stdout)
        return end.value


class LocalShellGuard(_ExecutorGuard):
    async def __call__(self, request: LocalShellCommandRequest) -> Any:
        args = request.data.action.model_dump(exclude={"type"}, exclude_none=True)
        end = await self.perform(
            self._name, args, lambda _: self._executor(request), call_id=request.data.call_id
        )
        return end.text if isinstance(end, Outcome) else end.value


class PatchGuard(_ExecutorGuard):
    """Stands in for the editor. Each file's change is a call."""

    def proposal(self, run: runs.Run, item: ToolApprovalItem) -> ToolCall | None:
        raw = _raw(item)
        if "operations" in raw or not (operation := raw.get("operation")):
            return None
        args = {name: operation[name] for name in _PATCH_FIELDS if operation.get(name)}
        return plain_call(run, item.call_id or "", self._name, args, None)

    async def apply(self, operation: ApplyPatchOperation) -> Any:
        args = {name: value for name in _PATCH_FIELDS if (value := getattr(operation, name))}
        edit = getattr(self._executor, operation.type)
        end = await self.perform(
            self._name, args, lambda _: edit(operation), call_id=operation.call_id or ""
        )
        if isinstance(end, Outcome):
            return ApplyPatchResult("completed" if end.status == "ok" else "failed", end.text)
        return end.value

    create_file = update_file = delete_file = apply


class HostedMcpGuard(Guard):
    """The provider makes the call, so the console decides it but never hears its result."""

    def __init__(self, approver: ToolCallApprover, own_check: Any) -> None:
        super().__init__(approver)
        self._own_check = own_check

    async def __call__(self, request: MCPToolApprovalRequest) -> MCPToolApprovalFunctionResult:
        call = request.data
        if self._own_check:
            answer: MCPToolApprovalFunctionResult = await awaited(self._own_check(request))
            if not answer["approve"]:
                return answer
        if not self.approver.guards(call.name):
            return {"approve": True}
        try:
            args = dict(json.loads(call.arguments or "{}"))
        except (ValueError, TypeError):
            return {"approve": False, "reason": "The arguments must be a JSON object."}
        said = f"Passed to the model's provider, which calls {call.server_label}."
        end = await self.perform(call.name, args, lambda _: said, call_id=call.id)
        if isinstance(end, Outcome):
            return {"approve": False, "reason": end.text}
        return {"approve": True}


def _raw(item: ToolApprovalItem) -> JsonObject:
    raw = item.raw_item
    return raw if isinstance(raw, dict) else raw.model_dump(exclude_none=True)
