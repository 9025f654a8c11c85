"""Turns proposed arguments into the exact ones that a reviewer sees and a tool receives."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Annotated, Any, Protocol

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticUndefined

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk import callables
from agentconsole.sdk.argument_json import Path, to_json
from agentconsole.sdk.errors import FieldError, InvalidArguments, SetupError


class Arguments(Protocol):
    """Validates and converts the arguments of one tool.

    In each method, `sent` is the call's arguments as the model or the code first wrote them. JSON
    alone cannot say which fields were left out, or undo a validator. So wherever the settled
    arguments still say what `sent` said, `sent` is what gets validated for the tool.
    """

    schema: JsonObject

    def settle(self, proposed: Any, sent: Any = None) -> JsonObject:
        """Validate and convert the arguments, fill in defaults, and return them as JSON.

        Raises `InvalidArguments`.
        """

    def values(self, settled: JsonObject, sent: Any = None) -> dict[str, Any]:
        """Return the keyword arguments for the tool's function."""

    def encode(self, given: Mapping[str, Any]) -> JsonObject:
        """Write Python values as the JSON that a model would send for them."""


class TypedArguments:
    """Arguments described by a function's type hints."""

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: list[inspect.Parameter],
        descriptions: Mapping[str, str],
    ) -> None:
        title, hints = callables.name_of(function), callables.type_hints(function)
        fields: dict[str, Any] = {}
        for position, parameter in enumerate(parameters):
            name = parameter.name
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise SetupError(
                    f"{title} takes `{parameter}`, which a model cannot name. "
                    "Give each argument its own named parameter."
                )
            described: dict[str, Any] = {}
            if name in descriptions:
                described["description"] = descriptions[name]
            default = ... if parameter.default is parameter.empty else parameter.default
            if not _fits(default, hints.get(name, Any)):
                described["validate_default"] = False
            # Aliases let an argument be called `schema` or `json`, which BaseModel has taken.
            hint = Annotated[hints.get(name, Any), Field(alias=name, **described)]  # type: ignore[valid-type]
            fields[f"argument_{position}"] = (hint, default)
        self._names = {field: p.name for field, p in zip(fields, parameters, strict=True)}
        config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)
        try:
            self._model = create_model(title, __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_WithoutTitles)
        except PydanticUserError as error:
            raise SetupError(
                f"An argument of {title} has a type that JSON cannot carry. "
                f"Use plain types, dataclasses or pydantic models. ({error.message})"
            ) from None
        self.schema.pop("title", None)
        if '"format":"password"' in jsontext.dumps(self.schema):
            raise SetupError(
                f"{title} takes a pydantic secret, whose value would be stored as "
                'asterisks. Type it as `str` and name it in `@tool(secret=["..."])`.'
            )

    def settle(self, proposed: Any, sent: Any = None) -> JsonObject:
        settled = self._shown(self._input(proposed, sent))
        if self._shown(self._input(settled, sent)) != settled:
            message = "A validator changes these values each time, so they cannot be reviewed"
            raise InvalidArguments([FieldError((), message)])
        return settled

    def values(self, settled: JsonObject, sent: Any = None) -> dict[str, Any]:
        # A copy, since an untyped argument is passed through and the log's own must not change.
        validated = self._validate(deepcopy(self._input(settled, sent)))
        return {name: getattr(validated, field) for field, name in self._names.items()}

    def encode(self, given: Mapping[str, Any]) -> JsonObject:
        encoded: JsonObject = to_json(given, skip_unset=True)
        models = {name: each for name, each in given.items() if isinstance(each, BaseModel)}
        if not models or self._restores(encoded, models):
            return encoded
        # Some types, such as base64, are turned back into their input by their serializer alone.
        dumps = {
            name: each.model_dump(mode="json", by_alias=True, exclude_unset=True, round_trip=True)
            for name, each in models.items()
        }
        if self._restores(encoded | dumps, models):
            return encoded | dumps
        self._validate(encoded)
        message = "A validator would change these values again. Pass them as a dict"
        raise InvalidArguments([FieldError((), message)])

    def _restores(self, encoded: JsonObject, models: Mapping[str, BaseModel]) -> bool:
        """Return True if validating the JSON gives these model instances back."""
        try:
            restored = self.values(encoded)
        except InvalidArguments:
            return False
        return all(
            type(restored[name]) is not type(each) or to_json(restored[name]) == to_json(each)
            for name, each in models.items()
        )

    def _input(self, wanted: Any, sent: Any) -> Any:
        """Return what to validate in order to get `wanted`, keeping as much of `sent` as fits."""
        if sent is None or wanted is sent:
            return wanted
        # The second pass pins a default that followed from a value which a reviewer changed.
        for _ in range(2):
            try:
                shown = self._shown(sent)
            except InvalidArguments:
                return wanted
            if shown == wanted:
                break
            sent = merge(wanted, shown, sent)
        return sent

    def _shown(self, value: Any) -> JsonObject:
        shown: JsonObject = to_json(self._validate(value))
        return shown

    def _validate(self, value: Any) -> Any:
        try:
            return self._model.model_validate(value)
        except ValidationError as error:
            errors = field_errors(error)
        # A strict type takes its JSON form only from JSON text.
        with suppress(ValueError, TypeError):
            return self._model.model_validate_json(jsontext.dumps_exactly(value))
        # A field such as `remark: str = None` is shown as null, which its type refuses.
        with suppress(ValueError, LookupError, TypeError):
            return self._validate_without_nulls(value, [each.path for each in errors])
        raise InvalidArguments(errors)

    def _validate_without_nulls(self, value: Any, paths: list[Path]) -> Any:
        """Leave out the nulls at these paths. Raises unless each then defaults to None."""
        value = deepcopy(value)
        dropped = [_drop_null(value, path) for path in paths]
        validated = self._model.model_validate(value)
        shown = to_json(validated)
        if any(reduce(getitem, path, shown) is not None for path in filter(None, dropped)):
            raise ValueError("Null is not the default")
        return validated


def _drop_null(value: Any, path: Path) -> Path | None:
    """Remove the null that an error's path leads to, and return where it was."""
    walked: Path = ()
    for key in path:
        if isinstance(value, dict) and value.get(key, ...) is None:
            del value[key]
            return (*walked, key)
        with suppress(LookupError, TypeError):  # the path also names the members of unions
            value, walked = value[key], (*walked, key)
    return None


def merge(wanted: Any, shown: Any, sent: Any) -> Any:
    """Apply the differences between `shown` and `wanted` to `sent`, which `shown` came from."""
    if wanted == shown:
        return sent
    if all(isinstance(each, dict) for each in (wanted, shown, sent)):
        merged = {key: each for key, each in sent.items() if key not in shown}  # other aliases
        for key, each in wanted.items():
            if key in shown and key in sent:
                merged[key] = merge(each, shown[key], sent[key])
            elif key not in shown or each != shown[key]:
                merged[key] = each
        return merged
    if all(isinstance(each, list) for each in (wanted, shown, sent)) and len(shown) == len(sent):
        return [_merge_row(each, index, shown, sent) for index, each in enumerate(wanted)]
    return wanted


def _merge_row(row: Any, index: int, shown: list[Any], sent: list[Any]) -> Any:
    """Merge one row of a list with the row that it came from.

    That row's index moves when a reviewer removes a row before it.
    """
    if not isinstance(row, dict):
        return row
    if shown[index : index + 1] != [row] and row in shown:
        index = shown.index(row)
    return merge(row, shown[index], sent[index]) if index < len(shown) else row


def _fits(default: Any, hint: Any) -> bool:
    """Return True if a default is valid for its type hint. In `remark: str = None` it is not."""
    if default is ...:
        return True
    value = default.default if isinstance(default, FieldInfo) else default
    try:
        if value is not PydanticUndefined:
            TypeAdapter(hint).validate_python(value)
    except Exception:
        return False
    return True


def field_errors(error: ValidationError) -> list[FieldError]:
    return [FieldError(tuple(each["loc"]), each["msg"]) for each in error.errors()]


class _WithoutTitles(GenerateJsonSchema):
    """Leaves titles out of a schema. They repeat field names, and cost tokens in each request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
