"""The kinds of job: what each one runs, how many at once, and how it is retried."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from agentconsole.core.models import Job
from agentconsole.runtime.backoff import Backoff

_DEFAULT_BACKOFF = Backoff.doubling(1, 600, jitter=(1, 1.2))


@dataclass(frozen=True)
class JobKind:
    """One kind of job. Its name is stored with each job, so it must not change.

    `run` is called outside any transaction, at least once for each job. If it returns, the job is
    done, and if it raises, the job is retried. It must end within `lease`, because another attempt
    may start after that. `on_give_up` is called in the transaction that drops a job whose attempts
    are used up. With `max_attempts=None` that never happens.

    `concurrency` and `lane_concurrency` limit the jobs that one process runs at a time.
    """

    name: str
    run: Callable[[Job], object]
    max_attempts: int | None = 10
    backoff: Backoff = _DEFAULT_BACKOFF
    on_give_up: Callable[[Job], object] = lambda job: None
    lease: timedelta = timedelta(seconds=60)
    concurrency: int = 1
    lane_concurrency: int = 1

    def allows_attempt(self, number: int) -> bool:
        return self.max_attempts is None or number <= self.max_attempts


registered: dict[str, JobKind] = {}


def register(*kinds: JobKind) -> None:
    """Have every worker run these kinds. Call it at start-up, from an app's wiring."""
    registered.update({kind.name: kind for kind in kinds})
