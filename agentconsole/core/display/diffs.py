"""What differs between two JSON values, leaf by leaf."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from agentconsole.runtime import jsontext

_ABSENT: Any = object()


@dataclass(frozen=True)
class Difference:
    path: str
    before: Any
    after: Any

    @property
    def was_added(self) -> bool:
        return self.before is _ABSENT

    @property
    def was_removed(self) -> bool:
        return self.after is _ABSENT


def differences(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{path}.{key}" if path else key
            yield from differences(before.get(key, _ABSENT), after.get(key, _ABSENT), inner)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _item_differences(before, after, path)
    elif type(before) is not type(after) or before != after:
        yield Difference(path, before, after)


def _item_differences(before: list[Any], after: list[Any], path: str) -> Iterator[Difference]:
    """Yield the differences between two lists.

    Items are aligned first, so that removing one does not change all that follow it.
    """
    old, new = ([jsontext.digest(item) for item in side] for side in (before, after))
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        pairs = zip_longest(before[start:end], after[new_start:new_end], fillvalue=_ABSENT)
        for offset, (was, now) in enumerate(pairs):
            index = (new_start if was is _ABSENT else start) + offset
            yield from differences(was, now, f"{path}[{index}]")
