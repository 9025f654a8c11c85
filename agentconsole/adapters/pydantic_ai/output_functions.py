"""Finds the function behind an output, if there is one, and lays out its arguments."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic_ai import RunContext
from pydantic_ai.output import NativeOutput, OutputContext, PromptedOutput, ToolOutput

from agentconsole.adapters.pydantic_ai.arguments import is_object
from agentconsole.client.arguments import CallArguments, validated
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.errors import ToolError

_TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


@dataclass(frozen=True)
class OutputFunction:
    name: str
    context: OutputContext
    schema: JsonObject
    sent: JsonObject
    only: str | None  # the name of its one plain argument, which hooks get bare

    @property
    def is_modifiable(self) -> bool:
        """Return True if a reviewer can change the arguments.

        That needs a validator, to which only an output tool gives access. Text needs none.
        """
        return self.context.has_function and (self.schema is _TEXT or bool(self.context.tool_call))

    def arguments(self, ctx: RunContext[Any], output: Any) -> CallArguments[Any]:
        def validate(args: JsonObject) -> Any:
            if self.schema is _TEXT:
                return args
            if not (self.context.tool_call and ctx.tool_manager and ctx.tool_manager.tools):
                raise ToolError("Not run: the arguments are no longer the ones that were approved.")
            validator = ctx.tool_manager.tools[self.context.tool_call.tool_name].args_validator
            keywords = validator.validate_json(jsontext.dumps(args), context=ctx.validation_context)
            return self._laid_out(next(iter(keywords.values())) if len(keywords) == 1 else keywords)

        return validated(self.sent, self._laid_out(output), self.schema, validate)

    def output(self, value: Any) -> Any:
        return value[self.only] if self.only else value

    def _laid_out(self, output: Any) -> Any:
        return {self.only: output} if self.only else output


def find(
    ctx: RunContext[Any], context: OutputContext, output: Any, raw: str | JsonObject | None
) -> OutputFunction | None:
    """Return the function behind an output, if any.

    `raw` is what the model wrote. It is None for plain text, which is not validated.
    """
    declared = list(_flattened(ctx.agent.output_type if ctx.agent else ()))
    if context.object_def is None:
        name = context.function_name
        return OutputFunction(name, context, _TEXT, {"text": output}, "text") if name else None
    schema, sent = context.object_def.json_schema, _parsed(raw)
    name = context.function_name or _chosen_action(declared, context, output)
    if context.has_function and not name:  # a union, written as {"result": {"kind", "data"}}
        chosen = sent.get("result", {})
        name = _member_name(declared, chosen.get("kind", "output"), output)
        schema, sent = _member_schema(schema, chosen.get("kind")), chosen.get("data", {})
    if not name:
        return None
    names = list(schema.get("properties", ()))
    is_whole = is_object(output) and (len(names) != 1 or list(to_json(output)) == names)
    return OutputFunction(name, context, schema, sent, None if is_whole else [*names, "value"][0])


def _flattened(spec: Any) -> Iterator[Any]:
    if isinstance(spec, list | tuple):
        for each in spec:
            yield from _flattened(each)
    elif isinstance(spec, NativeOutput | PromptedOutput):
        yield from _flattened(spec.outputs)
    else:
        yield spec.output if isinstance(spec, ToolOutput) else spec


def _parsed(raw: str | JsonObject | None) -> JsonObject:
    """Parse the JSON object that the model wrote. Prompted output may be in a Markdown fence."""
    if not isinstance(raw, str):
        return raw or {}
    try:
        parsed: JsonObject = json.JSONDecoder().raw_decode(raw, max(raw.find("{"), 0))[0]
    except ValueError:
        return {}
    return parsed


def _chosen_action(declared: list[Any], context: OutputContext, output: Any) -> str | None:
    """Return the name of a chosen `Choice` that holds a function. The context does not say."""
    for each in declared:
        if getattr(each, "keys_type", ...) is context.output_type and callable(each.values[output]):
            return str(output)
    return None


def _member_name(declared: list[Any], kind: str, output: Any) -> str | None:
    """Return the name of the function behind a union's member.

    A function whose only argument is a model has that model's name as its kind.
    """
    for each in filter(inspect.isroutine, declared):
        hints = [hint for name, hint in get_type_hints(each).items() if name != "return"]
        if kind == each.__name__ or (
            kind.startswith(type(output).__name__) and type(output) in hints
        ):
            return str(each.__name__)
    return None if kind in (getattr(each, "__name__", None) for each in declared) else kind


def _member_schema(union: JsonObject, kind: str | None) -> JsonObject:
    members = (each["properties"] for each in union["properties"]["result"]["anyOf"])
    found: JsonObject = next((m["data"] for m in members if m["kind"]["const"] == kind), {})
    return found | {"$defs": union.get("$defs", {})}
