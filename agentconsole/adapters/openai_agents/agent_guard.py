"""Guards what an agent finds only as it runs: MCP tools, handoffs, sub-agents and later tools.

The SDK asks `get_all_tools` before each turn and offers no hook around it, and handoffs and
`as_tool` hold on to the agent itself. So the agent is changed in place, to a subclass.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from agents import AgentBase, FunctionTool, Handoff, RunContextWrapper, Tool

from agentconsole.adapters.approver import ToolCallApprover
from agentconsole.adapters.openai_agents import internals, runs, tools
from agentconsole.adapters.openai_agents.guards import awaited
from agentconsole.adapters.openai_agents.handoffs import HandoffGuard

_USE_GUARD_AGENT = "Pass its agent through `guard_agent`."


class _Guarded(AgentBase[Any]):
    """With an approver of its own it guards every tool, in any run.

    Without one it acts only inside `ConsoleApprovals.run`, and there leaves the agent's own
    `tools` as their author passed them, or did not pass them, through `guard`.
    """

    console_approver: ClassVar[ToolCallApprover | None] = None
    unguarded_class: ClassVar[type]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        listed = await super().get_all_tools(run_context)
        run = runs.current()
        if not (approver := self.console_approver or run.approver):
            return listed
        adopt(self, self.console_approver)
        left_alone = set() if self.console_approver else set(map(id, self.tools))
        # A computer keeps its state by the tool's identity, so each copy lasts from turn to turn.
        made_by, known = vars(self).get("_console_copies", (None, {}))
        known = known if made_by is approver else {}
        copies = {
            id(each): known.get(id(each)) or (each, tools.guarded(approver, each))
            for each in listed
            if tools.needs_guard(approver, each) and tools.can_be_guarded(each)
            if id(each) not in left_alone
        }
        vars(self)["_console_copies"] = (approver, copies)
        run.tools[self.name] = [copies[id(t)][1] if id(t) in copies else t for t in listed]
        return run.tools[self.name]


def adopt(start: AgentBase[Any], approver: ToolCallApprover | None) -> None:
    """Prepare this agent and all that it leads to, and warn of what stays unguarded."""
    for agent in _reachable(start):
        own = agent.console_approver if isinstance(agent, _Guarded) else None
        if not isinstance(agent, _Guarded) or (approver and not own):
            own = approver
            agent.__class__ = _subclass(getattr(agent, "unguarded_class", type(agent)), own)
        _guard_handoffs(agent, own)
        if warner := own or runs.current().approver:
            _warn_of_tools(warner, agent.tools, are_guarded=own is not None)


def watching(approver: ToolCallApprover, tool: Tool) -> Tool:
    """Hook a tool's `is_enabled`, to warn of what its agent leaves unguarded.

    In a run that the program drives itself, only that hook is given the agent.
    """
    if not isinstance(tool, FunctionTool):
        return tool
    own = tool.is_enabled

    async def is_enabled(ctx: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
        if not (runs.current().approver or getattr(agent, "console_approver", None)):
            _warn_of_agent(approver, agent)
        return own if isinstance(own, bool) else bool(await awaited(own(ctx, agent)))

    tool.is_enabled = is_enabled
    return tool


def _subclass(base: type, approver: ToolCallApprover | None) -> type:
    """Return a guarded subclass of an agent's class.

    It keeps its base's name, by which the SDK tells agents apart in a saved run.
    """
    names = {"__module__": base.__module__, "__qualname__": base.__qualname__}
    own = {"console_approver": approver, "unguarded_class": base}
    return type(base.__name__, (_Guarded, base), names | own)


def _guard_handoffs(agent: AgentBase[Any], approver: ToolCallApprover | None) -> None:
    handoffs = getattr(agent, "handoffs", [])
    for position, each in enumerate(handoffs):
        if not (isinstance(each, Handoff) and internals.runs_code(each)):
            continue
        if not isinstance(guard := each.on_invoke_handoff, HandoffGuard):
            guard = HandoffGuard(each, adopt)
            handoffs[position] = guard.applied()
        guard.approver = guard.approver or approver


def _warn_of_tools(approver: ToolCallApprover, found: Sequence[Tool], *, are_guarded: bool) -> None:
    for tool in found:
        if not tools.needs_guard(approver, tool) or internals.sub_agent(tool):
            continue
        if not tools.can_be_guarded(tool):
            approver.warn_unguarded(tool.name, tools.RUN_BY_THE_PROVIDER)
        elif not are_guarded:
            approver.warn_unguarded(tool.name, f"runs without the console. {_USE_GUARD_AGENT}")


def _warn_of_agent(approver: ToolCallApprover, start: AgentBase[Any]) -> None:
    for agent in _reachable(start):
        if getattr(agent, "console_approver", None):
            continue
        _warn_of_tools(approver, agent.tools, are_guarded=False)
        for server in agent.mcp_servers:
            why = f"is an MCP server whose tools run without the console. {_USE_GUARD_AGENT}"
            approver.warn_unguarded(server.name, why)
        for each in getattr(agent, "handoffs", ()):
            if isinstance(each, Handoff) and internals.runs_code(each):
                why = f"is a handoff whose code runs without the console. {_USE_GUARD_AGENT}"
                approver.warn_unguarded(each.tool_name, why)


def _reachable(start: AgentBase[Any]) -> list[AgentBase[Any]]:
    found = [start]
    for agent in found:
        handoffs = getattr(agent, "handoffs", ())
        targets = [internals.target(h) if isinstance(h, Handoff) else h for h in handoffs]
        for each in [*targets, *map(internals.sub_agent, agent.tools)]:
            if each is not None and not any(each is known for known in found):
                found.append(each)
    return found
