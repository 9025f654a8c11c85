"""Checks rules against the agents and tools that exist.

A misspelt rule would never match.
"""

import logging
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from agentconsole.core.display.spelling import nearest
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.agent import Agent, Workflow
from agentconsole.sdk.context import Context
from agentconsole.sdk.tools import AnyTool, defined_tools
from interventions.policy import misspellings, names, variables
from interventions.policy.mistakes import Mistake
from interventions.policy.names import Names
from interventions.policy.rules import Rule
from sessions import registry

logger = logging.getLogger(__name__)

_OUTSIDE = "For an agent that runs elsewhere, mark the rule with outside = true."


def unknown_names(rules: Sequence[Rule]) -> list[Mistake]:
    return [
        Mistake(message, key, position, rule.name)
        for position, rule in enumerate(rules)
        for key, message in dict.fromkeys(_unknown_names(rule))
    ]


def tools_of(agent: Names = None) -> list[AnyTool]:
    """Return the tools that are known without running a toolset.

    This includes tools that no agent lists, since `ctx.call` can reach them.
    """
    agents = registry.agents().values()
    chosen = [each for each in agents if names.includes(agent, each.name)]
    listed = [tool for each in chosen for tool in each.fixed_tools.values()]
    taken = {tool for each in agents for tool in each.fixed_tools.values()}
    free = any(isinstance(each, Workflow) or each.toolsets for each in chosen)
    unlisted = [
        tool
        for tool in defined_tools()
        if chosen and (free or tool not in taken) and not tool.ref.startswith("agentconsole.sdk")
    ]
    return list(dict.fromkeys([*listed, *unlisted]))


def tools_covered(rule: Rule) -> list[AnyTool]:
    """Return the known tools that a rule is about, without running a toolset."""
    return _covered(rule, tools_of(rule.agent))


def _covered(rule: Rule, tools: Sequence[AnyTool]) -> list[AnyTool]:
    return [
        tool
        for tool in tools
        if names.includes(rule.tool, tool.name) and names.includes(rule.effect, tool.effect)
    ]


def _unknown_names(rule: Rule) -> Iterator[tuple[str, str]]:
    for key, source in rule.expressions:
        found = [*misspellings.in_customer(source), *misspellings.in_times(source)]
        yield from ((key, each) for each in found)
    if rule.outside:
        return
    agents = registry.agents()
    if not agents and (rule.agent or rule.tool):
        advice = "Set AGENTCONSOLE_AGENTS or pass --agents."
        yield "agent", f"No agents are registered to check this against. {advice} {_OUTSIDE}"
    elif unknown := _unmatched(rule.agent, agents):
        for name in unknown:
            hint = nearest(name, agents, "agents")
            yield "agent", f"There is no agent {_named(name)}. {hint} {_OUTSIDE}"
    elif rule.question:
        asked: JsonObject = {"properties": {"reason": {"type": "string"}, "default": {}}}
        for key, source in rule.expressions:
            found = [said for _, said in misspellings.in_arguments(source, "A question", asked)]
            yield from ((key, each) for each in found)
    elif agents:
        yield from _unknown_in_tools(rule)


def _unknown_in_tools(rule: Rule) -> Iterator[tuple[str, str]]:
    agents = [each for each in registry.agents().values() if names.includes(rule.agent, each.name)]
    known = tools_of(rule.agent)
    reads_tool = any(variables.reads(source, "tool") for _, source in rule.expressions)
    is_about_all = not (rule.tool or rule.effect or reads_tool)
    if not is_about_all and not _names_only(rule, known):
        known += [tool for agent in agents for tool in _toolset_tools(agent)]
    tool_names = {tool.name for tool in known}
    if unknown := _unmatched(rule.tool, tool_names):
        owner = f"{rule.agent} has" if isinstance(rule.agent, str) else "There is"
        for name in unknown:
            is_list = "," in name
            hint = 'Write a list as ["a", "b"].' if is_list else nearest(name, tool_names, "tools")
            yield "tool", f"{owner} no tool {_named(name)}. {hint}"
        return
    covered = _covered(rule, known)
    if rule.tool and not covered:
        yield "effect", "None of the rule's tools has this effect."
    for key, source in rule.expressions:
        found = [
            *misspellings.in_names(source, "tool", {tool.name for tool in covered}),
            *misspellings.in_names(source, "agent", {agent.name for agent in agents}),
            *(_wrong_for_any(source, agents) if is_about_all else _wrong_for_all(source, covered)),
        ]
        yield from ((key, each) for each in found)


def _names_only(rule: Rule, tools: Sequence[AnyTool]) -> bool:
    """Return True if the rule lists its tools by name, and all of them are among `tools`."""
    return bool(rule.tool) and set(names.listed(rule.tool)) <= {tool.name for tool in tools}


def _wrong_for_any(source: str, agents: Sequence[Agent]) -> list[str]:
    found = (
        f"{said} Name the rule's tool, or test with has() first."
        for agent in agents
        for tool in agent.fixed_tools.values()
        for _, said in misspellings.in_arguments(source, tool.name, tool.arguments.schema, True)
    )
    return list(islice(found, 1))


def _wrong_for_all(source: str, tools: Sequence[AnyTool]) -> list[str]:
    """A rule over several tools may read an argument that only some of them have."""
    found = [
        dict(misspellings.in_arguments(source, tool.name, tool.arguments.schema)) for tool in tools
    ]
    return [
        said for part, said in next(iter(found), {}).items() if all(part in each for each in found)
    ]


def _unmatched(written: Names, known: Collection[str]) -> list[str]:
    return [
        each for each in names.listed(written) if not any(names.includes(each, k) for k in known)
    ]


def _named(name: str) -> str:
    return f"that matches {name!r}" if names.is_glob(name) else f"named {name!r}"


def _toolset_tools(agent: Agent) -> list[AnyTool]:
    try:
        return list(agent.current_tools(Context(session_id="")).values())
    except Exception as error:  # a toolset is user code, which may need a customer or a server
        logger.warning("The toolsets of %s could not be listed: %s", agent.name, error)
        return []
