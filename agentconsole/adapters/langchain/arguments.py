"""Validates a LangChain tool's arguments before its request, and hands it just those values."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.pydantic import model_json_schema
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, create_model
from pydantic.v1 import BaseModel as BaseModelV1

from agentconsole.client.arguments import CallArguments, unvalidated, validated
from agentconsole.runtime.jsontext import JsonObject


def arguments_of(tool: BaseTool, sent: JsonObject) -> CallArguments[JsonObject]:
    """Return the keyword arguments that LangChain would give the tool. Raises `ValueError`."""
    if isinstance(tool, Tool) and not tool.args_schema:
        return unvalidated(sent, _single_input_schema(sent))
    visible = tool.tool_call_schema
    schema = visible if isinstance(visible, dict) else model_json_schema(visible)
    if not (model := _model_of(tool)):
        return unvalidated(sent, schema)
    # The graph supplies these later, and drops whatever a model sends under their names.
    if injected := _injected_fields(tool):
        unneeded: dict[str, Any] = {name: (Any, Field(None, exclude=True)) for name in injected}
        model = create_model(model.__name__, __base__=model, **unneeded)

    def validate(args: JsonObject) -> JsonObject:
        own = {name: value for name, value in args.items() if name not in injected}
        return _keywords(model.model_validate(own, by_name=True))

    return validated(sent, validate(sent), schema, validate)


def pinned_schema(tool: BaseTool, values: JsonObject) -> Any:
    """Return an `args_schema` that gives exactly these values.

    No validator or default factory then runs again.
    """
    if not (model := _model_of(tool)):
        return tool.args_schema
    fields = {name: _pinned_field(value) for name, value in values.items()} | _injected_fields(tool)
    config = ConfigDict(arbitrary_types_allowed=True, protected_namespaces=())
    return create_model(model.__name__, __config__=config, **fields)


def has_pydantic_v1_schema(tool: BaseTool) -> bool:
    return isinstance(tool.args_schema, type) and issubclass(tool.args_schema, BaseModelV1)


def _single_input_schema(sent: JsonObject) -> JsonObject:
    """Return the schema of a tool with one input.

    Models are told to name it `__arg1`, and LangChain accepts any name.
    """
    name = next(iter(sent)) if len(sent) == 1 else "__arg1"
    kind = {"type": "string"} if isinstance(sent.get(name, ""), str) else {}
    properties = {"properties": {name: kind}, "required": [name]}
    return {"type": "object", **properties, "additionalProperties": False}


def _model_of(tool: BaseTool) -> type[BaseModel] | None:
    model = tool.args_schema
    return model if isinstance(model, type) and issubclass(model, BaseModel) else None


def _injected_fields(tool: BaseTool) -> dict[str, Any]:
    whole: Any = tool.args_schema
    visible: Any = tool.tool_call_schema
    # A tool node fills in a field named `runtime`, whatever its type.
    hidden = whole.model_fields.keys() - visible.model_fields.keys() | {"runtime"}
    return {
        name: (each.annotation, each) for name, each in whole.model_fields.items() if name in hidden
    }


def _keywords(parsed: BaseModel) -> JsonObject:
    """Return the keywords that LangChain passes to the tool.

    It leaves out excluded fields, and its stand-ins for `*args` and `**kwargs`.
    """
    excluded = {name for name, each in type(parsed).model_fields.items() if each.exclude}
    unused = {"args", "kwargs"} - parsed.model_fields_set
    return {name: value for name, value in parsed if name not in excluded | unused}


def _pinned_field(value: Any) -> Any:
    return Annotated[Any, PlainValidator(lambda given: value)], Field(default_factory=lambda: value)
