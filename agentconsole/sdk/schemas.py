"""Arguments and answers that only a JSON Schema describes."""

from typing import Any

import referencing
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing.exceptions import Unresolvable

from agentconsole.sdk.errors import FieldError, InvalidArguments
from agentconsole.sdk.jsontext import JsonObject

_MOST_ERRORS = 20


class SchemaArguments:
    """Arguments of a tool that was not written in Python here: MCP's, or an outside agent's."""

    def __init__(self, schema: JsonObject) -> None:
        check_schema(schema)
        self.schema = schema

    def settle(self, proposed: Any) -> JsonObject:
        if not isinstance(proposed, dict):
            raise InvalidArguments([FieldError((), "Must be a JSON object")])
        validate(proposed, self.schema)
        return proposed

    def values(self, settled: JsonObject) -> dict[str, Any]:
        return dict(settled)


def check_schema(schema: JsonObject) -> None:
    """Raise `InvalidArguments` unless this is a JSON Schema."""
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        path = tuple(error.absolute_path)
        raise InvalidArguments([FieldError(path, f"Not a JSON Schema: {error.message}")]) from None


def validate(value: Any, schema: JsonObject) -> None:
    """Raise `InvalidArguments` unless the value fits. A remote `$ref` is never fetched."""
    kind = validators.validator_for(schema, Draft202012Validator)
    validator = kind(schema, registry=referencing.Registry(), format_checker=FormatChecker())
    try:
        found = zip(range(_MOST_ERRORS), validator.iter_errors(value), strict=False)
        errors = [each for _, error in found for each in _explain(best_match([error]))]
    except Unresolvable as error:
        errors = [FieldError((), f"The schema's $ref {error.ref!r} points outside it")]
    except RecursionError:
        errors = [FieldError((), "The schema refers to itself without end")]
    if errors:
        raise InvalidArguments(list(dict.fromkeys(errors)))


def _explain(error: ValidationError) -> list[FieldError]:
    path = tuple(error.absolute_path)
    wanted: Any = error.validator_value
    instance: Any = error.instance
    if error.validator == "required":
        return [FieldError((*path, name), "Required") for name in wanted if name not in instance]
    # jsonschema's messages begin with the value, which may be secret or huge.
    message = error.message.replace(repr(instance), "The value", 1)
    return [FieldError(path, message)]
