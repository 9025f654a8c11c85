"""Lays the keyword arguments of a Pydantic AI function out as its schema does, and back."""

import dataclasses
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_ai import RunContext
from pydantic_ai.toolsets import ToolsetTool

from agentconsole.client.arguments import validated
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.schema_defaults import with_defaults


class Layout:
    """A function's only argument, if it is an object, stands for the whole call in its schema.

    Otherwise the schema names each argument, by its alias if it has one.
    """

    def __init__(
        self, ctx: RunContext[Any], tool: ToolsetTool[Any], keywords: JsonObject, sent: JsonObject
    ) -> None:
        self._validator = partial(tool.args_validator.validate_json, context=ctx.validation_context)
        self._schema = tool.tool_def.parameters_json_schema
        names = list(self._schema.get("properties", ()))
        self._only = _only_argument(keywords, sent, names)
        unlisted = [] if self._only else [n for n in keywords if n not in names and n not in sent]
        unused = [name for name in names if name not in keywords]
        aliased = self._parameters_among(unlisted, sent) if unlisted and unused else []
        self._aliases = dict(zip(aliased, unused, strict=False))
        # A hook added these, and the tool's own validator would refuse them.
        self._added = {name: keywords[name] for name in unlisted if name not in self._aliases}
        self.arguments = validated(sent, self._laid_out(keywords), self._schema, self._validate)

    def keywords(self, value: Any) -> JsonObject:
        if self._only:
            return {self._only: value}
        names = {alias: name for name, alias in self._aliases.items()}
        return {names.get(key, key): each for key, each in value.items()}

    def _laid_out(self, keywords: JsonObject) -> Any:
        if self._only:
            return keywords[self._only]
        named = {self._aliases.get(name, name): value for name, value in keywords.items()}
        return with_defaults(named, self._schema)  # an MCP server would fill them in unseen

    def _validate(self, args: JsonObject) -> Any:
        """Validate changed arguments by the tool's types. No hook runs, as it could change them."""
        own = {name: value for name, value in args.items() if name not in self._added}
        return self._laid_out(self._validator(jsontext.dumps(own)) | self._added)

    def _parameters_among(self, names: list[str], sent: JsonObject) -> list[str]:
        try:
            parameters = self._validator(jsontext.dumps(sent))
        except ValueError:  # a hook had mended them
            return names
        return [name for name in names if name in parameters]


def is_object(value: Any) -> bool:
    return isinstance(value, BaseModel | dict) or dataclasses.is_dataclass(value)


def _only_argument(keywords: JsonObject, sent: JsonObject, names: list[str]) -> str | None:
    if len(keywords) != 1:
        return None
    ((name, value),) = keywords.items()
    if not is_object(value):
        return None
    fields = list(to_json(value))
    if isinstance(value, dict) and name in sent:  # a `TypedDict` is a plain dict by now
        return name if fields == [name] and to_json(value) == sent else None
    is_named = len(names) == 1 and names[0] not in fields
    return None if is_named or (name in names and name not in fields) else name
