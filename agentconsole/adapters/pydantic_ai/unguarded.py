"""Warns of the ways in which a Pydantic AI agent acts out of the console's sight."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_ai import ToolDefinition
from pydantic_ai.native_tools import AbstractNativeTool
from pydantic_ai.toolsets import AbstractToolset, CombinedToolset, WrapperToolset

from agentconsole.adapters.approver import ToolCallApprover

# These only find tools, or are carried out by a function tool here, which is guarded.
_LOCAL_KINDS = ("tool_search", "memory", "computer")


def warn_of_native_tools(approver: ToolCallApprover, tools: Iterable[object]) -> None:
    for tool in tools:
        if isinstance(tool, AbstractNativeTool) and tool.kind not in _LOCAL_KINDS:
            why = "is run by the model's provider, so the console cannot guard it."
            approver.warn_unguarded(tool.unique_id, why)


def warn_of_external_tools(approver: ToolCallApprover, tools: Iterable[ToolDefinition]) -> None:
    for tool in tools:
        if tool.kind == "external":
            why = "is an external tool, which your program runs. Put `guard` on that code."
            approver.warn_unguarded(tool.name, why)


def warn_of_wrappers(approver: ToolCallApprover, toolset: AbstractToolset[Any]) -> None:
    for wrapper in _wrappers(toolset):
        if not type(wrapper).call_tool.__module__.startswith(("pydantic_ai.", "agentconsole.")):
            why = "gets each call after its approval, and must neither change nor repeat it."
            approver.warn_unguarded(type(wrapper).__name__, why)


def _wrappers(toolset: AbstractToolset[Any]) -> Iterator[WrapperToolset[Any]]:
    if isinstance(toolset, WrapperToolset):
        yield toolset
        yield from _wrappers(toolset.wrapped)
    elif isinstance(toolset, CombinedToolset):
        for each in toolset.toolsets:
            yield from _wrappers(each)
