"""Makes the guarded copy of each kind of tool."""

import copy
from dataclasses import replace

from agents import (
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    HostedMCPTool,
    LocalShellTool,
    ProgrammaticToolCallingTool,
    ShellTool,
    Tool,
    ToolSearchTool,
)

from agentconsole.adapters.approver import ToolCallApprover
from agentconsole.adapters.openai_agents import computer, executors, functions
from agentconsole.adapters.openai_agents.guards import guard_of

RUN_BY_THE_PROVIDER = "is run by the model's provider, so the console cannot guard it."


def needs_guard(approver: ToolCallApprover, tool: Tool) -> bool:
    only_leads_to_others = isinstance(tool, ToolSearchTool | ProgrammaticToolCallingTool)
    return approver.guards(tool.name) and not only_leads_to_others and not guard_of(tool)


def can_be_guarded(tool: Tool) -> bool:
    """Return True if this kind of tool can be guarded. The provider runs any other unasked."""
    if isinstance(tool, ShellTool):
        return tool.executor is not None
    local = (FunctionTool, CustomTool, LocalShellTool, ApplyPatchTool, ComputerTool)
    return isinstance(tool, (*local, HostedMCPTool))


def guarded(approver: ToolCallApprover, tool: Tool) -> Tool:
    match tool:
        case FunctionTool():
            return functions.guarded(approver, tool)
        case ComputerTool():
            return replace(tool, computer=computer.guarded(approver, tool.computer))
        case LocalShellTool():
            return replace(
                tool, executor=executors.LocalShellGuard(approver, tool.name, tool.executor)
            )
        case HostedMCPTool():
            was_asked = tool.tool_config.get("require_approval") != "never"
            guard = executors.HostedMcpGuard(approver, was_asked and tool.on_approval_request)
            config = tool.tool_config.copy()
            config["require_approval"] = "always"
            return replace(tool, tool_config=config, on_approval_request=guard)
    copied = copy.copy(tool)
    match copied:
        case CustomTool():
            copied.on_invoke_tool = executors.CustomGuard(
                approver, tool.name, copied.on_invoke_tool
            )
        case ShellTool():
            copied.executor = executors.ShellGuard(approver, tool.name, copied.executor)
        case ApplyPatchTool():
            copied.editor = executors.PatchGuard(approver, tool.name, copied.editor)
        case _:
            raise TypeError(f"{tool.name} cannot be guarded")
    if not copied.on_approval:  # else that answers first, and the guard then waits in place
        copied.needs_approval = True
    return copied
