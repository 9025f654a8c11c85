"""The editor's suggestions: names, fields to compare, and example arguments."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from interventions.policy import catalog, conditions
from interventions.policy.names import includes, listed
from interventions.policy.rules import Rule
from sessions import registry

_MAX_DEPTH = 3
_EXAMPLES: JsonObject = {"number": 100, "integer": 1, "boolean": False, "string": "text"}
_FORMATS = {"date": "2030-01-31", "date-time": "2030-01-31T12:00:00Z"}


def hints(rules: Sequence[Rule]) -> JsonObject:
    tools = [
        {
            "agent": agent,
            "name": tool.name,
            "effect": tool.effect,
            "fields": list(_fields("args", schema, 0)),
            "args": _example(schema, 0),
            "facts": dict.fromkeys(_facts(rules, tool.name), 0),
        }
        for agent in registry.agents()
        for tool in catalog.tools_of(agent)
        for schema in [Schema.of(tool.arguments.schema)]
    ]
    tools.sort(key=lambda tool: tool["effect"] == "read")
    people = Person.objects.filter(user__is_active=True)
    names = {
        "agents": [*registry.agents(), *(each for rule in rules for each in listed(rule.agent))],
        "tools": [
            *(tool["name"] for tool in tools),
            *(each for rule in rules for each in listed(rule.tool)),
        ],
        "writes": [tool["name"] for tool in tools if tool["effect"] != "read"],
        "questions": [rule.question for rule in rules],
        "skills": [skill for skills in people.values_list("skills", flat=True) for skill in skills],
    }
    lists = {key: list(dict.fromkeys(filter(None, each))) for key, each in names.items()}
    return {"tools": tools, "lists": lists}


def _facts(rules: Sequence[Rule], tool: str) -> list[str]:
    about = [rule for rule in rules if includes(rule.tool, tool) and not rule.question]
    return [path[0] for rule in about for path in conditions.paths(rule.when or "", "facts")]


def _kind(schema: Schema) -> str:
    order = ("number", "integer", "boolean", "array", "object")
    return next((kind for kind in order if kind in schema.types), "string")


def _fields(path: str, schema: Schema, depth: int) -> Iterator[JsonObject]:
    kind = _kind(schema)
    if kind == "array":
        yield {"path": f"size({path})", "kind": "integer", "choices": []}
    elif kind != "object":
        yield {"path": path, "kind": kind, "choices": schema.choices}
    elif depth < _MAX_DEPTH:
        for name in filter(str.isidentifier, schema.names):
            yield from _fields(f"{path}.{name}", schema.member(name), depth + 1)


def _example(schema: Schema, depth: int) -> Any:
    kind = _kind(schema)
    if given := schema.values_of("default") + schema.choices:
        return given[0]
    if kind == "array":
        return [_example(schema.member(0), depth + 1)] if depth < _MAX_DEPTH else []
    if kind == "object":
        names = schema.names if depth < _MAX_DEPTH else []
        return {name: _example(schema.member(name), depth + 1) for name in names}
    formats = (_FORMATS[each] for each in schema.values_of("format") if each in _FORMATS)
    return next(formats, _EXAMPLES[kind])
