"""What the editor offers while one types: names, fields to compare, and example arguments."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.sdk.jsontext import JsonObject
from interventions.policy import catalog, conditions
from interventions.policy.numbers import member_shapes, shapes, types_of
from interventions.policy.rules import Rule
from sessions import registry

_DEEPEST = 3
_EXAMPLES: JsonObject = {"number": 100, "integer": 1, "boolean": False, "string": "text"}
_FORMATS = {"date": "2030-01-31", "date-time": "2030-01-31T12:00:00Z"}


def hints(rules: Sequence[Rule]) -> JsonObject:
    tools = [
        {
            "agent": agent,
            "name": tool.name,
            "effect": tool.effect,
            "fields": list(_fields("args", shapes(schema, schema), schema, 0)),
            "args": _example(shapes(schema, schema), schema, 0),
            "facts": dict.fromkeys(_facts(rules, tool.name), 0),
        }
        for agent in registry.agents()
        for tool in catalog.tools_of(agent)
        for schema in [tool.arguments.schema]
    ]
    tools.sort(key=lambda tool: tool["effect"] == "read")
    people = Person.objects.filter(user__is_active=True)
    names = {
        "agents": [*registry.agents(), *(rule.agent for rule in rules)],
        "tools": [*(tool["name"] for tool in tools), *(rule.tool for rule in rules)],
        "writes": [tool["name"] for tool in tools if tool["effect"] != "read"],
        "questions": [rule.question for rule in rules],
        "skills": [skill for skills in people.values_list("skills", flat=True) for skill in skills],
    }
    lists = {key: list(dict.fromkeys(filter(None, each))) for key, each in names.items()}
    return {"tools": tools, "lists": lists}


def _facts(rules: Sequence[Rule], tool: str) -> list[str]:
    about = [rule for rule in rules if rule.tool in (None, tool) and not rule.question]
    return [path[0] for rule in about for path in conditions.paths(rule.when or "", "facts")]


def _properties(allowed: list[JsonObject]) -> list[str]:
    return list(dict.fromkeys(name for shape in allowed for name in shape.get("properties", ())))


def _choices(allowed: list[JsonObject]) -> list[Any]:
    constants = [shape["const"] for shape in allowed if "const" in shape]
    return constants + [each for shape in allowed for each in shape.get("enum", ())]


def _kind(allowed: list[JsonObject]) -> str:
    order = ("number", "integer", "boolean", "array", "object")
    return next((kind for kind in order if kind in types_of(allowed)), "string")


def _fields(
    path: str, allowed: list[JsonObject], root: JsonObject, depth: int
) -> Iterator[JsonObject]:
    kind = _kind(allowed)
    if kind == "array":
        yield {"path": f"size({path})", "kind": "integer", "choices": []}
    elif kind != "object":
        yield {"path": path, "kind": kind, "choices": _choices(allowed)}
    elif depth < _DEEPEST:
        for name in filter(str.isidentifier, _properties(allowed)):
            inner = member_shapes(allowed, name, root)
            yield from _fields(f"{path}.{name}", inner, root, depth + 1)


def _example(allowed: list[JsonObject], root: JsonObject, depth: int) -> Any:
    kind = _kind(allowed)
    if given := [shape["default"] for shape in allowed if "default" in shape] + _choices(allowed):
        return given[0]
    if kind == "array":
        item = member_shapes(allowed, 0, root)
        return [_example(item, root, depth + 1)] if depth < _DEEPEST else []
    if kind == "object":
        names = _properties(allowed) if depth < _DEEPEST else []
        return {key: _example(member_shapes(allowed, key, root), root, depth + 1) for key in names}
    formats = (_FORMATS[each["format"]] for each in allowed if each.get("format") in _FORMATS)
    return next(formats, _EXAMPLES[kind])
