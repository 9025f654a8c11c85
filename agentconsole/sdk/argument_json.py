"""Writes validated arguments as the JSON that a reviewer sees and the policy judges.

Pydantic's own dump is for output: it leaves out excluded fields, adds computed ones, applies
serializers and writes a set in any order. A reviewer must see the values that the tool gets.
"""

import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agentconsole.runtime import jsontext, numerals
from agentconsole.sdk.errors import FieldError, InvalidArguments

Path = tuple[str | int, ...]


def to_json(value: Any, *, skip_unset: bool = False) -> Any:
    """Convert a value, naming fields as its schema does. Raises `InvalidArguments`.

    With `skip_unset`, a model's fields are left out where validation would fill them in again.
    """

    def convert(part: Any, path: Path) -> Any:
        match part:
            case Enum():
                return convert(part.value, path)
            case int() | Decimal() if _is_out_of_range(part):
                raise InvalidArguments([FieldError(path, numerals.OUT_OF_RANGE)])
            case None | str() | int() | float():
                return part
            case RootModel():
                return convert(part.root, path)
            case Mapping():
                return {_key(key): convert(each, (*path, _key(key))) for key, each in part.items()}
            case Set():
                return sorted((convert(each, path) for each in part), key=_sort_key)
            case _ if isinstance(part, BaseModel) or dataclasses.is_dataclass(part):
                return {key: convert(each, (*path, key)) for key, each in _fields(part, skip_unset)}
            case list() | tuple() | deque() | Iterator():
                return [convert(each, (*path, index)) for index, each in enumerate(part)]
        return _leaf(part)

    return convert(value, ())


def _fields(instance: Any, skip_unset: bool) -> Iterator[tuple[str, Any]]:
    described: Mapping[str, FieldInfo] = getattr(type(instance), "__pydantic_fields__", {})
    if not isinstance(instance, BaseModel):
        for each in dataclasses.fields(instance):
            if each.init:
                yield _input_name(each.name, described.get(each.name)), getattr(instance, each.name)
        return
    for name, value in instance:
        field = described.get(name)
        # A factory may make another value next time, such as a new id.
        is_made = field is not None and field.default_factory is not None and bool(value)
        if not skip_unset or name in instance.model_fields_set or is_made:
            yield _input_name(name, field), value


def _input_name(name: str, field: FieldInfo | None) -> str:
    alias = field.validation_alias if field else None
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return next((each for each in choices if isinstance(each, str)), name)


def _key(key: Any) -> str:
    converted = to_json(key)
    return converted if isinstance(converted, str) else jsontext.dumps(converted)


def _leaf(value: Any) -> Any:
    try:
        return to_jsonable_python(value, fallback=_describe)
    except UnicodeDecodeError:
        return to_jsonable_python(value, bytes_mode="base64")


def _describe(value: Any) -> str:
    """Name a value with no JSON form. The default `repr` differs in every process."""
    text = str(value)
    return type(value).__name__ if " at 0x" in text else text


def _sort_key(item: Any) -> tuple[Any, str]:
    return (item, "") if isinstance(item, int | float) else (0, jsontext.dumps(item))


def _is_out_of_range(number: int | Decimal) -> bool:
    if isinstance(number, int):
        return numerals.is_too_long(number)
    return number.is_finite() and not numerals.is_in_range(number)
