"""Stores Python values as tagged JSON, so that they come back from a checkpoint as themselves."""

import base64
import dataclasses
import math
import sys
from collections.abc import Callable, Collection
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from agentconsole.sdk.errors import Unstorable
from agentconsole.sdk.replay import sets

TAG = "$type"

_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    float: (repr, float),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda t: [t.days, t.seconds, t.microseconds], lambda parts: timedelta(*parts)),
    bytes: (lambda raw: base64.b64encode(raw).decode(), base64.b64decode),
}
_SCALAR_READERS = {kind.__name__: read for kind, (_, read) in _SCALARS.items()}
_SETS: dict[str, type] = {"set": set, "frozenset": frozenset}


def encode(value: Any) -> Any:
    """Return a value as tagged JSON. Raises `Unstorable`."""
    try:
        return _encode(value)
    except RecursionError:
        raise Unstorable("it contains itself, or is nested too deeply") from None


def decode(stored: Any) -> Any:
    """Restore a value from tagged JSON. Raises `Unstorable` if a class that it needs is gone."""
    if isinstance(stored, list):
        return [decode(each) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if TAG not in stored:
        return {key: decode(each) for key, each in stored.items()}
    tag, content = stored[TAG], stored["value"]
    if tag in _SCALAR_READERS:
        return _SCALAR_READERS[tag](content)
    if tag == "tuple":
        return tuple(decode(content))
    if tag in _SETS:
        return sets.with_fixed_order(_SETS[tag], decode(content))
    if tag == "dict":
        return dict(decode(content))
    return _rebuild(_find_class(tag), decode(content), stored.get("unset", ()))


def has_set_of_varying_order(stored: Any) -> bool:
    """Return True if a stored value holds a set whose order differs between processes."""
    if isinstance(stored, dict) and str(stored.get(TAG)) in _SETS:
        return sets.order_varies(stored["value"])
    members = stored.values() if isinstance(stored, dict) else stored
    return isinstance(stored, dict | list) and any(map(has_set_of_varying_order, members))


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if isinstance(value, Enum):
        return _tagged(_name_class(kind), _encode(value.value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else _tagged("float", repr(value))
    if kind in _SCALARS:
        return _tagged(kind.__name__, _SCALARS[kind][0](value))
    if isinstance(value, list):
        return [_encode(each) for each in value]
    if kind is tuple:
        return _tagged("tuple", [_encode(each) for each in value])
    if kind in (set, frozenset, sets.FixedOrderSet, sets.FixedOrderFrozenSet):
        tag = "set" if isinstance(value, set) else "frozenset"
        return _tagged(tag, [_encode(each) for each in sets.in_order(value)])
    if isinstance(value, dict):
        if TAG not in value and all(type(key) is str for key in value):
            return {key: _encode(each) for key, each in value.items()}
        return _tagged("dict", [[_encode(key), _encode(each)] for key, each in value.items()])
    if isinstance(value, BaseModel):
        unset = sorted(kind.model_fields.keys() - value.model_fields_set)
        return _tagged(_name_class(kind), _encode(dict(value))) | {"unset": unset}
    if dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
        return _tagged(_name_class(kind), _encode(fields))
    raise Unstorable(
        f"a {kind.__qualname__} cannot be stored: use JSON values, decimals, dates, "
        "dataclasses or pydantic models"
    )


def _tagged(tag: str, content: Any) -> dict[str, Any]:
    return {TAG: tag, "value": content}


def _name_class(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    if "<locals>" in name or _find_class(name) is not kind:
        raise Unstorable(f"{kind.__name__} must be defined at the top level of its module")
    return name


def _find_class(name: str) -> Any:
    """Find a class among the loaded modules, so that stored data never causes an import."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None)
    if not isinstance(found, type):
        raise Unstorable(f"the class {name} is not defined, so its value cannot be restored")
    return found


def _rebuild(kind: Any, content: Any, unset: Collection[str]) -> Any:
    """Rebuild an instance without running its validators, which ran when it was first made."""
    if issubclass(kind, Enum):
        return kind(content)
    if issubclass(kind, BaseModel):
        return kind.model_construct(content.keys() - unset, **content)
    if not dataclasses.is_dataclass(kind):
        raise Unstorable(f"{kind.__name__} is no longer a dataclass or a pydantic model")
    instance: Any = object.__new__(kind)  # type: ignore[arg-type]
    for name, each in content.items():
        object.__setattr__(instance, name, each)
    return instance
