"""Finds what a JSON Schema says about each place in a value.

`referencing` resolves every `$ref`, as it does for the validator, so that rules, forms and
validation agree about what a schema means. Nothing is ever fetched.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import regex
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from agentconsole.runtime import bounded_validation
from agentconsole.runtime.jsontext import JsonObject

_ALTERNATIVES = ("anyOf", "oneOf")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BRANCHES = (*_ALTERNATIVES, "then", "else")
_DEPENDENT = ("dependentSchemas", "dependencies")
_APPLICATORS = frozenset(("allOf", *_REFERENCES, *_BRANCHES, *_DEPENDENT))


@dataclass(frozen=True)
class Subschema:
    """One part of a schema, with what it takes to resolve the references in it."""

    contents: Any
    resolver: Any  # `referencing` exports no name for its type
    dialect: Specification[Any]

    @classmethod
    def root(cls, schema: JsonObject) -> Self:
        dialect = specification_with(bounded_validation.dialect(schema).META_SCHEMA["$schema"])
        resource = dialect.create_resource(schema)
        return cls(schema, Registry().resolver_with_root(resource), dialect)

    def inner(self, contents: Any) -> Self:
        """Return a part that is nested in this one.

        Its `$id` changes the base of its references.
        """
        resolver = self.resolver
        if isinstance(contents, dict) and self.dialect.id_of(contents):
            resolver = resolver.in_subresource(self.dialect.create_resource(contents))
        return type(self)(contents, resolver, self.dialect)

    def lookup(self, ref: str) -> Self | None:
        """Return what a reference points at, or None if that is not in this schema."""
        try:
            found = self.resolver.lookup(ref)
        # all but the first mean a malformed path
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return None
        return replace(self, contents=found.contents, resolver=found.resolver)

    def under(self, keyword: str) -> list[Self]:
        """Return the subschemas of a keyword that holds one, or a list of them."""
        held = self.contents.get(keyword, [])
        return [self.inner(each) for each in (held if isinstance(held, list) else [held])]

    def named(self, keyword: str) -> dict[str, Any]:
        held = self.contents.get(keyword)
        return held if isinstance(held, dict) else {}


class Schema:
    """All that a schema says about one place in a value.

    The `certain` parts always apply: they are reached through `$ref` and `allOf`. The `possible`
    parts also include those that apply to some values only, such as each side of an `anyOf`.
    """

    def __init__(
        self, certain: Iterable[Subschema], possible: Iterable[Subschema], deadline: float
    ) -> None:
        self.certain = _reachable(certain, _always_applied)
        self.possible = _reachable([*self.certain, *possible], _maybe_applied)
        self._deadline = deadline
        self._members: dict[str | int | None, Schema] = {}

    @classmethod
    def of(cls, schema: JsonObject) -> Self:
        """Wrap a schema. Make a new one for each walk, since its patterns share one time budget."""
        return cls(
            [Subschema.root(schema)] if schema else [], [], bounded_validation.new_deadline()
        )

    def member(self, key: str | int) -> "Schema":
        """Return the schema of an object's property or a list's item."""
        if not self.possible:
            return self
        if isinstance(key, int):
            key = min(key, self.leading_items)  # the later items share a schema
        slot = key if isinstance(key, int) or self._tells_apart(key) else None
        if slot not in self._members:
            certain, possible = (
                [each for part in parts for each in _member(part, key, self._deadline)]
                for parts in (self.certain, self.possible)
            )
            self._members[slot] = Schema(certain, possible, self._deadline)
        return self._members[slot]

    def at(self, path: Iterable[str | int]) -> "Schema":
        found = self
        for key in path:
            found = found.member(key)
        return found

    def alternatives(self) -> list["Schema"]:
        """Return one schema for each side of its `anyOf` or `oneOf`, or else itself."""
        for part in self.certain:
            if sides := [each for keyword in _ALTERNATIVES for each in part.under(keyword)]:
                shared = [_own_keywords(each) for each in self.certain]
                return [Schema([side, *shared], [], self._deadline) for side in sides]
        return [self]

    @cached_property
    def keywords(self) -> JsonObject:
        """Return the keywords of the certain parts. One beside a `$ref` overrides its target's."""
        return {k: v for part in reversed(self.certain) for k, v in part.contents.items()}

    def values_of(self, keyword: str) -> list[Any]:
        """Return the keyword's value in each possible part that has it."""
        return [part.contents[keyword] for part in self.possible if keyword in part.contents]

    @cached_property
    def types(self) -> set[str]:
        named = (each if isinstance(each, list) else [each] for each in self.values_of("type"))
        return {str(kind) for kinds in named for kind in kinds}

    @cached_property
    def names(self) -> list[str]:
        """Return the properties that it may have, in the order in which they are written."""
        return list(dict.fromkeys(n for part in self.possible for n in part.named("properties")))

    @cached_property
    def required(self) -> set[str]:
        lists = (part.contents.get("required") for part in self.certain)
        return {str(name) for names in lists if isinstance(names, list) for name in names}

    @cached_property
    def choices(self) -> list[Any]:
        listed = [each for values in self.values_of("enum") for each in values]
        return self.values_of("const") + listed

    @property
    def takes_other_names(self) -> bool:
        """Return True if this object is meant to have properties that it does not list."""
        extras = ("additionalProperties", "patternProperties", "unevaluatedProperties")
        said = [each for keyword in extras for each in self.values_of(keyword)]
        return any(said) or not (self.values_of("properties") or False in said)

    @cached_property
    def leading_items(self) -> int:
        """Count the items at a list's start that have their own schema, as in a tuple."""
        return max((len(_leading(part)) for part in self.possible), default=0)

    def _tells_apart(self, name: str) -> bool:
        """Return True if this property's schema could differ from that of an unlisted one."""
        return any(
            name in part.named("properties") or "patternProperties" in part.contents
            for part in self.possible
        )


def _reachable(
    start: Iterable[Subschema], neighbours: Callable[[Subschema], Iterator[Subschema]]
) -> list[Subschema]:
    """Return the parts reachable from `start`, each once, so that a recursive schema ends too."""
    found: dict[int, Subschema] = {}
    waiting = list(start)[::-1]
    while waiting:
        part = waiting.pop()
        if isinstance(part.contents, dict) and id(part.contents) not in found:
            found[id(part.contents)] = part
            if not _APPLICATORS.isdisjoint(part.contents):
                waiting += list(neighbours(part))[::-1]
    return list(found.values())


def _always_applied(part: Subschema) -> Iterator[Subschema]:
    for keyword in _REFERENCES:
        if isinstance(ref := part.contents.get(keyword), str) and (target := part.lookup(ref)):
            yield target
    yield from part.under("allOf")


def _maybe_applied(part: Subschema) -> Iterator[Subschema]:
    yield from _always_applied(part)
    for keyword in _BRANCHES:
        yield from part.under(keyword)
    for keyword in _DEPENDENT:
        yield from map(part.inner, part.named(keyword).values())


def _own_keywords(part: Subschema) -> Subschema:
    """Return the part without its alternatives, or the references that could lead to them."""
    dropped = (*_REFERENCES, *_ALTERNATIVES, "allOf")
    return replace(part, contents={k: v for k, v in part.contents.items() if k not in dropped})


def _member(part: Subschema, key: str | int, deadline: float) -> list[Subschema]:
    if isinstance(key, int):
        if key < len(leading := _leading(part)):
            return [part.inner(leading[key])]
        rest = "additionalItems" if isinstance(part.contents.get("items"), list) else "items"
        return part.under(rest) or part.under("unevaluatedItems")
    patterns = part.named("patternProperties").items()
    found = [each for pattern, each in patterns if _may_match(pattern, key, deadline)]
    if key in (listed := part.named("properties")):
        found.insert(0, listed[key])
    if found:
        return [part.inner(each) for each in found]
    return part.under("additionalProperties") or part.under("unevaluatedProperties")


def _may_match(pattern: str, name: str, deadline: float) -> bool:
    try:
        return bounded_validation.matches(pattern, name, deadline)
    except (regex.error, bounded_validation.TooCostly):
        return True


def _leading(part: Subschema) -> list[Any]:
    listed = part.contents.get("prefixItems", part.contents.get("items"))
    return listed if isinstance(listed, list) else []
