"""What is wrong with some rules, by rule and key."""

from collections.abc import Sequence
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


def _path(mistake: Mistake) -> tuple[str | int, ...]:
    if mistake.position is None:
        return ("rules",)
    return ("rules", mistake.position, *filter(None, [mistake.key]))
