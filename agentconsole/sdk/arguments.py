"""Turns proposed arguments into the exact ones that a reviewer sees and a tool receives."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Protocol, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from agentconsole.sdk import jsontext
from agentconsole.sdk.errors import FieldError, InvalidArguments, SetupError
from agentconsole.sdk.jsontext import JsonObject


class Arguments(Protocol):
    schema: JsonObject

    def settle(self, proposed: Any) -> JsonObject:
        """Validate, fill in defaults and convert, as JSON. Raises `InvalidArguments`."""

    def values(self, settled: JsonObject) -> dict[str, Any]:
        """The keyword arguments for the tool's function."""


class TypedArguments:
    """Arguments described by a function's type hints."""

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: list[inspect.Parameter],
        descriptions: Mapping[str, str],
    ) -> None:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for position, parameter in enumerate(parameters):
            name = parameter.name
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise SetupError(
                    f"{function.__name__} takes `{parameter}`, which a model cannot name. "
                    "Give each argument its own named parameter."
                )
            described = {"description": descriptions[name]} if name in descriptions else {}
            # Aliases let an argument be called `schema` or `json`, which BaseModel has taken.
            hint = Annotated[hints.get(name, Any), Field(alias=name, **described)]  # type: ignore[valid-type,call-overload]
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"argument_{position}"] = (hint, default)
        self._names = {field: p.name for field, p in zip(fields, parameters, strict=True)}
        config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)
        try:
            self._model = create_model(function.__name__, __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_WithoutTitles)
        except PydanticUserError as error:
            raise SetupError(
                f"An argument of {function.__name__} has a type that JSON cannot carry. "
                f"Use plain types, dataclasses or pydantic models. ({error.message})"
            ) from None
        self.schema.pop("title", None)
        if '"format":"password"' in jsontext.dumps(self.schema):
            raise SetupError(
                f"{function.__name__} takes a pydantic secret, whose value would be stored as "
                'asterisks. Type it as `str` and name it in `@tool(secret=["..."])`.'
            )

    def settle(self, proposed: Any) -> JsonObject:
        settled = self._dump(self._validate(proposed))
        if self._dump(self._validate(settled)) != settled:
            message = "A validator changes these values each time, so they cannot be reviewed"
            raise InvalidArguments([FieldError((), message)])
        return settled

    def values(self, settled: JsonObject) -> dict[str, Any]:
        validated = self._validate(settled)
        return {name: getattr(validated, field) for field, name in self._names.items()}

    def _validate(self, value: Any) -> Any:
        try:
            return self._model.model_validate(value)
        except ValidationError as error:
            raise InvalidArguments(field_errors(error)) from None

    def _dump(self, validated: Any) -> JsonObject:
        dumped: JsonObject = validated.model_dump(mode="json", by_alias=True, round_trip=True)
        return dumped


def field_errors(error: ValidationError) -> list[FieldError]:
    return [FieldError(tuple(each["loc"]), each["msg"]) for each in error.errors()]


class _WithoutTitles(GenerateJsonSchema):
    """A title only repeats its field's name, and costs tokens in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
