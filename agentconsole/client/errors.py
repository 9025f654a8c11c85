"""What the client raises when it gets no good answer."""

from agentconsole.runtime.jsontext import JsonObject


class ConsoleError(Exception):
    """A request to the console failed. A guarded function that raises this did not run."""


class Unreachable(ConsoleError):
    """There was no answer, or only a 429 or a 5xx, after every retry."""


class ApiError(ConsoleError):
    """The console refused. `problem` is its whole RFC 9457 answer."""

    def __init__(self, status: int, problem: JsonObject) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"

    @property
    def detail(self) -> str:
        return str(self.problem.get("detail", ""))

    def is_about(self, field: str) -> bool:
        """Return True if the refusal names this field of the body, or something inside it."""
        errors = self.problem.get("errors", ())
        return any(each.get("field", "").partition(".")[0] == field for each in errors)
