"""The agents and tools that a rule names: one name, a glob, or a list of them."""

from fnmatch import fnmatchcase
from typing import TypeVar

Item = TypeVar("Item")

Names = str | tuple[str, ...] | None


def listed(value: Item | tuple[Item, ...] | None) -> tuple[Item, ...]:
    """Return the items of a key that takes one value or a list of them."""
    if isinstance(value, tuple):
        return value
    return () if value is None else (value,)


def includes(names: Names, name: str) -> bool:
    """Return True if `name` is among `names`. None stands for every name."""
    return names is None or any(name == each or fnmatchcase(name, each) for each in listed(names))


def is_glob(name: str) -> bool:
    return any(each in name for each in "*?[")
