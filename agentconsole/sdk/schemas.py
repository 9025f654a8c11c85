"""Arguments and answers that only a JSON Schema describes."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import islice
from typing import Any

import regex
from jsonschema import FormatChecker, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from referencing.exceptions import Unresolvable

from agentconsole.runtime import bounded_validation, numerals
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk.argument_json import to_json
from agentconsole.sdk.errors import FieldError, InvalidArguments
from agentconsole.sdk.schema_defaults import with_defaults

_MAX_ERRORS = 20
_PATTERNS = FormatChecker(formats=())

Path = tuple[str | int, ...]


class SchemaArguments:
    """Arguments of a tool that was not written in Python here: MCP's, or an outside agent's."""

    def __init__(self, schema: JsonObject) -> None:
        check_schema(schema)
        self.schema = schema

    def settle(self, proposed: Any, sent: Any = None) -> JsonObject:
        if not isinstance(proposed, dict):
            raise InvalidArguments([FieldError((), "Must be a JSON object")])
        validate(proposed, self.schema)
        return proposed

    def values(self, settled: JsonObject, sent: Any = None) -> dict[str, Any]:
        return deepcopy(settled)  # a copy, so that the log's own values cannot change

    def encode(self, given: Mapping[str, Any]) -> JsonObject:
        encoded: JsonObject = to_json(given, skip_unset=True)
        return encoded


class DefaultedArguments(SchemaArguments):
    """Arguments of a tool whose server would fill in the schema's defaults unseen."""

    def settle(self, proposed: Any, sent: Any = None) -> JsonObject:
        given = super().settle(proposed, sent)
        filled = with_defaults(given, self.schema)
        if filled == given or self._fits(filled):
            return filled
        # A default need not fit its own schema, and the server would refuse to be sent that one.
        for name, value in filled.items():
            if self._fits(given | {name: value}):
                given = given | {name: value}
        return given

    def _fits(self, args: JsonObject) -> bool:
        try:
            validate(args, self.schema)
        except InvalidArguments:
            return False
        return True


def check_schema(schema: JsonObject, *, dialect_of: JsonObject | None = None) -> None:
    """Raise `InvalidArguments` unless this is a JSON Schema, or a part of the one given."""
    try:
        bounded_validation.dialect(dialect_of or schema).check_schema(
            schema, format_checker=_PATTERNS
        )
    except SchemaError as error:
        path = tuple(error.absolute_path)
        message = f"Not a JSON Schema: {error.message[-300:]}"
        raise InvalidArguments([FieldError(path, message)]) from None
    except bounded_validation.TooCostly as error:
        raise InvalidArguments([FieldError((), str(error))]) from None
    except RecursionError:
        raise InvalidArguments([FieldError((), "The schema is nested too deeply")]) from None


def validate(value: Any, schema: JsonObject) -> None:
    """Raise `InvalidArguments` unless the value fits the schema.

    This fetches nothing, and ends within a second.
    """
    try:
        refuse_out_of_range(value, schema)
        found = islice(bounded_validation.errors(schema, value), _MAX_ERRORS)
        errors = [each for error in found for each in _explain(best_match([error]))]
    except Unresolvable as error:
        errors = [FieldError((), f"The schema's $ref {error.ref!r} points outside it")]
    except RecursionError:
        errors = [FieldError((), "The schema refers to itself without end")]
    except bounded_validation.TooCostly as error:
        errors = [FieldError((), str(error))]
    except regex.error as error:  # draft 4 does not check the names under patternProperties
        errors = [FieldError((), f"The schema has a pattern that cannot be read: {error}")]
    if errors:
        raise InvalidArguments(list(dict.fromkeys(errors))[:_MAX_ERRORS])


def refuse_out_of_range(value: Any, schema: JsonObject) -> None:
    """Raise `InvalidArguments` for a number like 1e100000, also as the text of a decimal."""
    paths = islice(_out_of_range(value, Schema.of(schema), ()), _MAX_ERRORS)
    if errors := [FieldError(path, numerals.OUT_OF_RANGE) for path in paths]:
        raise InvalidArguments(errors)


def _out_of_range(value: Any, schema: Schema, path: Path) -> Iterator[Path]:
    match value:
        case dict() | list():
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _out_of_range(each, schema.member(key), (*path, key))
        case float() if not numerals.is_in_range(str(value)):
            yield path
        case int() if numerals.is_too_long(value):
            yield path
        case str() if "number" in schema.types and numerals.is_huge_decimal(value):
            yield path


@_PATTERNS.checks("regex", raises=(regex.error, ValueError))
def _is_pattern(pattern: object) -> bool:
    return not isinstance(pattern, str) or bool(bounded_validation.compiled(pattern))


def _explain(error: ValidationError) -> list[FieldError]:
    path = tuple(error.absolute_path)
    wanted: Any = error.validator_value
    instance: Any = error.instance
    if error.validator == "required":
        return [FieldError((*path, name), "Required") for name in wanted if name not in instance]
    # jsonschema's messages begin with the value, which may be secret or huge.
    message = error.message.replace(repr(instance), "The value", 1)
    return [FieldError(path, message)]
