"""When to ask again."""

from dataclasses import dataclass

from agentconsole.runtime.backoff import Backoff
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.model import ModelError


@dataclass(frozen=True)
class Retries:
    """How a failed request is retried. The wait doubles from `first_wait`, in seconds."""

    attempts: int = 4
    first_wait: float = 0.5
    longest_wait: float = 60.0

    def __post_init__(self) -> None:
        if self.attempts < 1 or min(self.first_wait, self.longest_wait) < 0:
            raise SetupError("Retries needs 1 or more attempts, and waits that are not negative.")

    def wait_after(self, attempt: int, error: ModelError) -> float | None:
        """Return the seconds to wait before the next attempt, or None to give up.

        It also gives up if the server asks for a longer wait than `longest_wait`.
        """
        asked = error.retry_after or 0.0
        if not error.transient or attempt >= self.attempts or asked > self.longest_wait:
            return None
        backoff = Backoff.doubling(self.first_wait, self.longest_wait, jitter=(0.5, 1))
        # Jitter goes on top of Retry-After too: turns refused together must not return together.
        return asked + backoff.after(attempt)
