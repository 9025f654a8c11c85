"""Checks rules against the agents, tools and people that exist.

A misspelt rule would never match.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import fields

from agentconsole.accounts.models import Person
from agentconsole.core.display.spelling import nearest
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.numerals import is_numeral
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk.agent import Agent, Workflow
from agentconsole.sdk.context import Context, Customer
from agentconsole.sdk.tools import AnyTool, defined_tools
from interventions.policy import conditions
from interventions.policy.mistakes import Mistake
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


def cautions(rules: Sequence[Rule]) -> list[Mistake]:
    """Return warnings about things that may be intended, and so do not block saving."""
    people = list(Person.objects.filter(user__is_active=True))
    skills = {skill.casefold() for person in people for skill in person.skills}
    attributes = {"name", "role", "skills"}.union(*(person.attributes for person in people))
    found = []
    for position, rule in enumerate(rules):
        said = [
            (key, f"Nobody has the skill {skill!r} yet.")
            for key, skill in (("skill", rule.skill), ("escalate_to", rule.escalate_to))
            if skill and skill.casefold() not in skills
        ]
        said += [
            ("approver", f"Nobody has the attribute {path[0]!r} yet.")
            for path in conditions.paths(rule.approver or "", "person")
            if path[0] not in attributes
        ]
        if rule.then == "allow" and not (rule.tool or rule.question or rule.when):
            said.append(("tool", "Every call of every tool runs with nobody asked."))
        found += [Mistake(message, key, position, rule.name) for key, message in said]
    return found


def tools_of(agent: str | None = None) -> list[AnyTool]:
    """Return the tools that are known without running a toolset.

    This includes tools that no agent lists, since `ctx.call` can reach them.
    """
    agents = registry.agents().values()
    chosen = [each for each in agents if agent in (None, each.name)]
    listed = [tool for each in chosen for tool in each.fixed_tools.values()]
    taken = {tool for each in agents for tool in each.fixed_tools.values()}
    free = any(isinstance(each, Workflow) or each.toolsets for each in chosen)
    unlisted = [
        tool
        for tool in defined_tools()
        if chosen and (free or tool not in taken) and not tool.ref.startswith("agentconsole.sdk")
    ]
    return list(dict.fromkeys([*listed, *unlisted]))


def _unknown_names(rule: Rule) -> Iterator[tuple[str, str]]:
    sources = {"when": rule.when or "", "approver": rule.approver or ""}
    customer = [field.name for field in fields(Customer)]
    for key, source in sources.items():
        for name, *_ in conditions.paths(source, "customer"):
            if name not in customer:
                yield key, f"A customer has no {name!r}. {nearest(name, customer, 'fields')}"
    if rule.outside:
        return
    agents = registry.agents()
    if not agents and (rule.agent or rule.tool):
        advice = "Set AGENTCONSOLE_AGENTS or pass --agents."
        yield "agent", f"No agents are registered to check this against. {advice} {_OUTSIDE}"
    elif rule.agent and rule.agent not in agents:
        hint = nearest(rule.agent, agents, "agents")
        yield "agent", f"There is no agent named {rule.agent!r}. {hint} {_OUTSIDE}"
    elif rule.question:
        asked: JsonObject = {"properties": {"reason": {"type": "string"}, "default": {}}}
        for key, source in sources.items():
            yield from ((key, each) for each in _schema_mismatches(source, "A question", asked))
    else:
        yield from _unknown_in_tools(rule, sources)


def _unknown_in_tools(rule: Rule, sources: dict[str, str]) -> Iterator[tuple[str, str]]:
    agents = [each for each in registry.agents().values() if rule.agent in (None, each.name)]
    if not rule.tool:
        for tool in (tool for agent in agents for tool in agent.fixed_tools.values()):
            for key, source in sources.items():
                if said := next(
                    _schema_mismatches(source, tool.name, tool.arguments.schema, True), None
                ):
                    yield key, f"{said} Name the rule's tool, or test with has() first."
                    return
        return
    known = tools_of(rule.agent)
    if all(tool.name != rule.tool for tool in known):
        known += [tool for agent in agents for tool in _toolset_tools(agent)]
    named = [tool for tool in known if tool.name == rule.tool]
    if not named:
        hint = nearest(rule.tool, {tool.name for tool in known}, "tools")
        owner = f"{rule.agent} has" if rule.agent else "There is"
        yield "tool", f"{owner} no tool named {rule.tool!r}. {hint}"
        return
    for key, source in sources.items():
        found = [
            list(_schema_mismatches(source, tool.name, tool.arguments.schema)) for tool in named
        ]
        if all(found):
            yield from ((key, each) for each in found[0])


def _toolset_tools(agent: Agent) -> list[AnyTool]:
    try:
        return list(agent.current_tools(Context(session_id="")).values())
    except Exception as error:  # a toolset is user code, which may need a customer or a server
        logger.warning("The toolsets of %s could not be listed: %s", agent.name, error)
        return []


def _schema_mismatches(
    source: str, owner: str, schema: JsonObject, if_has: bool = False
) -> Iterator[str]:
    """Yield a message for each argument or literal in a condition that the schema rules out.

    With `if_has`, an argument that the condition tests with `has()` need not exist.
    """
    root, named = Schema.of(schema), conditions.paths(source, "args")
    tested = {path[0] for path, is_tested in named.items() if is_tested and if_has}
    for path in named:
        for depth, name in enumerate(path):
            known = _closed_names(root.at(path[:depth]))
            if known is not None and name not in known and path[0] not in tested:
                wrong = ".".join(path[: depth + 1])
                yield f"{owner} has no argument {wrong!r}. {nearest(name, known, 'arguments')}"
                break
    for path, literal in conditions.equalities(source):
        allowed, argument = root.at(path), ".".join(path)
        kinds = allowed.types - {"null"}
        parts = (part.contents for part in allowed.possible)
        texts = [shape for shape in parts if shape.get("type") == "string"]
        if isinstance(literal, float):
            if kinds == {"string"}:
                yield f"{argument} is text. Put the value in quotes."
        elif kinds == {"integer"} or ("number" in kinds and is_numeral(literal)):
            yield f"{argument} is a number. Write the value without quotes."
        elif texts and all("enum" in shape for shape in texts):
            choices = [str(each) for shape in texts for each in shape["enum"]]
            if literal not in choices:
                yield f"{argument} is never {literal!r}. {nearest(literal, choices, 'choices')}"


def _closed_names(allowed: Schema) -> list[str] | None:
    """Return the only field names that the schema allows, or None if it allows any name."""
    if not (allowed.names or "object" in allowed.types):
        return [] if allowed.types else None
    is_open = any(
        "object" in each.types and each.takes_other_names for each in allowed.alternatives()
    )
    return None if is_open or allowed.takes_other_names else allowed.names
