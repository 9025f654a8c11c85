"""Tells apart two functions of the same name by the values that they have captured.

In `ctx.step("pay", lambda: pay(invoice))`, only `invoice` says which payment this is. Only values
that cannot change count, and the ids of records: a list that steps append to differs on every
run. Floats and datetimes do not count either, since they are usually the current time.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from itertools import islice
from pathlib import PurePath
from typing import Any
from uuid import UUID

from agentconsole.runtime import jsontext

_MAX_DEPTH = 4
_MAX_MEMBERS = 50
_MAX_CHARS = 2000


class Ignored:
    """The base class of objects that say nothing about which function this is."""


def digest(function: Callable[..., Any]) -> str:
    """Return a digest of a function's captured values, which is the same in every process."""
    return jsontext.digest(sorted(_values(function, _MAX_DEPTH)))[:12]


def _values(value: Any, depth: int) -> Iterator[str]:
    match value:
        case datetime() | float() | Ignored():
            pass
        case str() | bytes():
            yield f"{len(value)}:{value[:_MAX_CHARS]!r}"
        case int() | Decimal() | date() | UUID() | Enum() | PurePath():
            yield str(value)
        case _ if depth:
            for label, member in islice(_members(value), _MAX_MEMBERS):
                yield from (f"{label}.{each}" for each in _values(member, depth - 1))


def _members(value: Any) -> Iterator[tuple[object, Any]]:
    match value:
        case functools.partial():
            yield from enumerate([value.func, *value.args])
            yield from value.keywords.items()
        case _ if inspect.ismethod(value):
            yield from enumerate([value.__self__, value.__name__])
        case _ if inspect.isfunction(value):
            yield from _captured_by(value)
        case tuple():
            yield from enumerate(value)
        case frozenset() if len(value) <= _MAX_MEMBERS:
            yield from (("", each) for each in value)
        case dict():
            yield from _ids(value)
        case _ if _is_frozen_record(value):
            yield from ((f.name, getattr(value, f.name)) for f in dataclasses.fields(value))
        case _ if not (inspect.ismodule(value) or inspect.isclass(value)):
            yield from _ids(getattr(value, "__dict__", {}))


def _captured_by(function: Any) -> Iterator[tuple[object, Any]]:
    """Yield a function's name and captured values, without the names of its variables.

    A deploy can then rename them.
    """
    yield "", function.__name__
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable has no value yet
            yield "", cell.cell_contents
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    yield from (("", each) for each in defaults)


def _ids(fields: Mapping[Any, Any]) -> Iterator[tuple[object, Any]]:
    for name, each in islice(fields.items(), _MAX_MEMBERS):
        if isinstance(name, str) and (name in ("id", "pk") or name.endswith(("_id", "Id"))):
            yield name, each


def _is_frozen_record(value: Any) -> bool:
    is_instance = dataclasses.is_dataclass(value) and not inspect.isclass(value)
    return is_instance and type(value).__hash__ is not None
