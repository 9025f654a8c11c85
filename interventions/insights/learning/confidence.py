"""How high an error rate could still be, after some errors in some trials."""

import math

CONFIDENCE = 0.95


def error_bound(errors: int, trials: int) -> float:
    """Return the exact (Clopper-Pearson) one-sided upper bound on the error rate."""
    if errors >= trials:
        return 1.0
    low, high = errors / trials, 1.0
    for _ in range(30):
        rate = (low + high) / 2
        if _chance_of_at_most(errors, trials, rate) > 1 - CONFIDENCE:
            low = rate
        else:
            high = rate
    return high


def _chance_of_at_most(errors: int, trials: int, rate: float) -> float:
    return sum(
        math.exp(
            math.lgamma(trials + 1)
            - math.lgamma(count + 1)
            - math.lgamma(trials - count + 1)
            + count * math.log(rate)
            + (trials - count) * math.log1p(-rate)
        )
        for count in range(errors + 1)
    )
