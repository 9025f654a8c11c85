"""Samples, and the rows that compare them with their targets."""

import statistics
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Ratio:
    name: str
    value: float
    at_most: float

    def __str__(self):
        verdict = "met" if self.value <= self.at_most else "MISSED"
        return f"{self.name}: {self.value:.2f} (at most {self.at_most:.2f}) {verdict}"


@dataclass(frozen=True)
class Row:
    title: str
    figures: list[str]
    ratios: list[Ratio] = field(default_factory=list)

    @property
    def is_met(self):
        return all(ratio.value <= ratio.at_most for ratio in self.ratios)

    def __str__(self):
        lines = [f"{self.title}: {'met' if self.is_met else 'MISSED'}", *self.figures, *self.ratios]
        return "\n    ".join(map(str, lines))


def interleaved(contestants, rounds):
    """Run each in turn, `rounds` times after one round to warm up. Return the samples by name."""
    samples = {name: [] for name in contestants}
    for _ in range(rounds + 1):
        for name, measure in contestants.items():
            samples[name].append(measure())
    return {name: found[1:] for name, found in samples.items()}


def medians(samples):
    return {name: statistics.median(found) for name, found in samples.items()}


def spreads(samples, unit="ms"):
    return [
        f"{name}: {statistics.median(found):.2f} {unit} ({min(found):.2f} to {max(found):.2f})"
        for name, found in samples.items()
    ]


def p95(samples):
    return statistics.quantiles(samples, n=20)[-1]
