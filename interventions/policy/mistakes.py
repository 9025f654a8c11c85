"""What is wrong with some rules, by rule and key."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentconsole.core.problems import Invalid
from agentconsole.sdk.errors import FieldError


@dataclass(frozen=True)
class Mistake:
    message: str
    key: str = ""
    position: int | None = None  # the rule's index; None for the file as a whole
    name: str = ""

    def __str__(self) -> str:
        if self.position is None:
            return self.message
        rule = f"Rule {self.position + 1}" + (f" ({self.name!r})" if self.name else "")
        return f"{rule}, {self.key}: {self.message}" if self.key else f"{rule}: {self.message}"


class BadRules(Invalid):
    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__([FieldError(_path(each), each.message) for each in mistakes])
        self.mistakes = tuple(mistakes)
        self.detail = "\n".join(map(str, mistakes))
        self.args = (self.detail,)


def nearest(wrong: str, known: Iterable[str], plural: str) -> str:
    """Return a sentence that suggests the closest known name, or else lists the known names."""
    names = sorted(known)
    if close := difflib.get_close_matches(wrong[:100].lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The {plural} are: {', '.join(names[:30])}." if names else f"There are no {plural}."


def _path(mistake: Mistake) -> tuple[str | int, ...]:
    if mistake.position is None:
        return ("rules",)
    return ("rules", mistake.position, *filter(None, [mistake.key]))
