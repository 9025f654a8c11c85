"""Merges a person's edit with what others saved since that person opened the form.

There are three versions of each value: the `base` that the form was drawn with, `mine` as it was
typed, and `theirs` as it is stored now. Whatever only one side changed is kept. What both sides
changed, to different values, is a clash, and the person must choose.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agentconsole.core.problems import Conflict
from agentconsole.runtime import jsontext

ABSENT: Any = object()  # the value of a key that one side does not have


@dataclass(frozen=True)
class Clash:
    """One thing that both sides changed. Each version is text, or None if it is not there."""

    label: str
    base: str | None
    mine: str | None
    theirs: str | None
    key: str  # the name of the form field that holds the choice
    choice: Literal["mine", "theirs"] | None


class Clashed(Conflict):
    """Some clashes need a choice. `clashes` also has those with one, so that a page keeps it."""

    def __init__(self, clashes: Sequence[Clash]) -> None:
        labels = "; ".join(each.label for each in clashes if each.choice is None)
        super().__init__(f"Someone else changed this in the meantime: {labels}.")
        self.clashes = tuple(clashes)


class Merge:
    """One merge, which may span many values. `choices` is the posted form."""

    def __init__(self, choices: Mapping[str, Any] | None = None) -> None:
        self._choices = choices or {}
        self.clashes: list[Clash] = []
        self.kept: list[str] = []  # the labels of the others' changes that are in the result

    def value(
        self, label: str, base: Any, mine: Any, theirs: Any, show: Callable[[Any], str] = str
    ) -> Any:
        """Merge a value that cannot be split. A clash with no choice gives `mine` for now."""
        if jsontext.same(base, theirs) or jsontext.same(mine, theirs):
            return mine
        was, typed, stored = (None if e is ABSENT else show(e) for e in (base, mine, theirs))
        # A choice holds only against the value that the person saw, and only for the same act:
        # choosing to remove something does not let an edit overwrite it.
        key = f"clash-{jsontext.digest([label, stored, not typed])}"
        given = self._choices.get(key)
        choice = given if given in ("mine", "theirs") else None
        if choice or not jsontext.same(base, mine):
            self.clashes.append(Clash(label, was, typed, stored, key, choice))
            if choice != "theirs":
                return mine
        self.kept.append(label)
        return theirs

    def members(
        self,
        label: str,
        base: Mapping[str, Any],
        mine: Mapping[str, Any],
        theirs: Mapping[str, Any],
        show: Callable[[Any], str] = str,
    ) -> dict[str, Any]:
        """Merge a mapping key by key."""
        merged = {}
        for key in {**mine, **theirs}:
            sides = [side.get(key, ABSENT) for side in (base, mine, theirs)]
            merged[key] = self.value(f"{label}: {key}", sides[0], sides[1], sides[2], show)
        return {key: value for key, value in merged.items() if value is not ABSENT}

    def items(self, label: str, base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
        """Merge a set that is written as a list. Additions and removals never clash."""
        added = [each for each in theirs if each not in base and each not in mine]
        merged = [each for each in mine if each in theirs or each not in base] + added
        if merged != mine:
            self.kept.append(label)
        return merged

    def finish(self) -> None:
        """Raise `Clashed` unless every clash has a choice."""
        if any(each.choice is None for each in self.clashes):
            raise Clashed(self.clashes)
