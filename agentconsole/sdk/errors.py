"""The exceptions that an agent's author raises or catches."""

from collections.abc import Sequence
from dataclasses import dataclass


class ToolError(Exception):
    """Raise this from a tool that failed without changing anything. The model is told why."""


class Rejected(ToolError):
    """A question or a call was rejected by a person, was denied by a rule, or expired."""

    def __init__(self, message: str, *, outcome: str = "rejected", comment: str = "") -> None:
        super().__init__(message)
        self.outcome = outcome
        self.comment = comment


class SetupError(Exception):
    """Something is defined or configured wrongly. The message says how to fix it."""


class Unstorable(TypeError):
    """A value cannot be kept in a checkpoint."""


@dataclass(frozen=True)
class FieldError:
    path: tuple[str | int, ...]
    message: str

    @property
    def field(self) -> str:
        """The path as `items.0.price`; empty when the error is about the whole value."""
        return ".".join(map(str, self.path))

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.path else self.message


class InvalidArguments(ValueError):
    """A value does not fit its schema. The messages never repeat it, since it may be secret."""

    def __init__(self, errors: Sequence[FieldError]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = tuple(errors)
