"""How long to wait before trying something again."""

import math
import random
from dataclasses import dataclass
from typing import Self

_MAX_DOUBLINGS = 30


@dataclass(frozen=True)
class Backoff:
    """The seconds to wait after the first failure, the second, and so on. The last one repeats.

    Each wait is multiplied by a random factor in the range `jitter`, so that callers that failed
    together do not return together.
    """

    waits: tuple[float, ...]
    jitter: tuple[float, float] = (1, 1)

    @classmethod
    def doubling(
        cls, first: float, longest: float = math.inf, *, jitter: tuple[float, float] = (1, 1)
    ) -> Self:
        return cls(tuple(min(first * 2**n, longest) for n in range(_MAX_DOUBLINGS + 1)), jitter)

    def after(self, failures: int) -> float:
        """Return the seconds to wait after so many failures in a row, counting from 1."""
        return self.waits[min(max(failures, 1), len(self.waits)) - 1] * random.uniform(*self.jitter)
