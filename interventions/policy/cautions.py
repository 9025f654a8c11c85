"""Warnings about rules that may be intended, and so do not block saving."""

import re
from collections.abc import Iterator, Sequence

from agentconsole.accounts.models import Person
from agentconsole.core.display.spelling import closest
from interventions.policy import (
    catalog,
    conditions,
    misspellings,
    names,
    second_opinions,
    store,
    variables,
)
from interventions.policy.mistakes import Mistake
from interventions.policy.rules import Rule
from sessions import registry

_MAX_NAMED = 5
_IN_SKILLS = re.compile(r"""["']([^"']+)["']\s+in\s+person\.skills""")


def about(rules: Sequence[Rule]) -> list[Mistake]:
    """Return the cautions, after the names that have become unknown since the rules were saved."""
    people = list(Person.objects.filter(user__is_active=True))
    skills = {skill.casefold() for person in people for skill in person.skills}
    attributes = {"name", "role", "skills"}.union(*(person.attributes for person in people))
    return catalog.unknown_names(rules) + [
        Mistake(message, key, position, rule.name)
        for position, rule in enumerate(rules)
        for key, message in [
            *_about_people(rule, skills, attributes),
            *_about_tools(rule),
            *_about_second_models(rule),
        ]
    ]


def skills_asked_for() -> set[str]:
    """Return the skills that the rules in force require, escalate to or test for in a condition."""
    rules = store.current().rules
    named = {skill for rule in rules for skill in (rule.skill, rule.escalate_to) if skill}
    return named.union(*(_IN_SKILLS.findall(rule.approver or "") for rule in rules))


def _about_people(rule: Rule, skills: set[str], attributes: set[str]) -> Iterator[tuple[str, str]]:
    for key, skill in (("skill", rule.skill), ("escalate_to", rule.escalate_to)):
        if skill and skill.casefold() not in skills:
            yield key, f"Nobody has the skill {skill!r} yet.{_offer(skill, skills)}"
    for name, *_ in conditions.paths(rule.approver or "", "person"):
        if name not in attributes:
            yield "approver", f"Nobody has the attribute {name!r} yet.{_offer(name, attributes)}"


def _offer(wrong: str, known: set[str]) -> str:
    return f" Did you mean {close!r}?" if (close := closest(wrong, known)) else ""


def _about_tools(rule: Rule) -> Iterator[tuple[str, str]]:
    is_unconditional = rule.then == "allow" and not (
        rule.question or rule.when or rule.shadow or rule.second_opinion
    )
    if is_unconditional and rule.tool in (None, "*") and not rule.effect:
        yield "tool", "Every call of every tool runs with nobody asked."
    if rule.outside or rule.question:
        return
    if names.listed(rule.effect) == ("write",) and rule.then != "allow":
        others = catalog.tools_covered(rule.model_copy(update={"effect": "idempotent"}))
        if others:
            left_out = _listed([tool.name for tool in others])
            yield "effect", f"Idempotent tools make changes too, and this leaves out {left_out}."
    tools = catalog.tools_covered(rule)
    for key, source in rule.expressions:
        if len(tools) > 1 and (rule.tool or rule.effect) and not variables.reads(source, "tool"):
            unfit = [
                tool.name
                for tool in tools
                if any(misspellings.in_arguments(source, tool.name, tool.arguments.schema, True))
            ]
            if 0 < len(unfit) < len(tools):
                advice = "Test with has(), or compare tool."
                yield key, f"This does not fit the arguments of {_listed(unfit)}. {advice}"


def _about_second_models(rule: Rule) -> Iterator[tuple[str, str]]:
    if not rule.second_opinion:
        return
    named = [each for each in names.listed(rule.agent) if not names.is_glob(each)]
    with_its_tools = [
        agent.name
        for agent in registry.agents().values()
        if any(rule.covers(agent.name, e.name, e.effect) for e in catalog.tools_of(agent.name))
    ]
    lacking = [e for e in [*named, *with_its_tools] if not second_opinions.agent_with_opinion(e)]
    if lacking:
        yield "second_opinion", f"It always asks for {_listed(lacking)}: no second model is set."


def _listed(tools: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(tools))
    more = len(distinct) - _MAX_NAMED
    return ", ".join(distinct[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
