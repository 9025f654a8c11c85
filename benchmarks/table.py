"""Samples, and the Markdown tables that show them."""

import statistics
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    title: str
    figures: dict[str, str]
    ratios: dict[str, float] = field(default_factory=dict)

    def __str__(self):
        ratios = {f"Ratio: {name}": f"{value:.2f}" for name, value in self.ratios.items()}
        lines = [f"| {name} | {text} |" for name, text in (self.figures | ratios).items()]
        return "\n".join([f"### {self.title}", "", "| Measure | Figure |", "|---|---|", *lines, ""])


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
    return {
        name: f"{statistics.median(found):.1f} {unit} ({min(found):.1f} to {max(found):.1f})"
        for name, found in samples.items()
    }


def against(samples, ours):
    """Return the ratio of our median to each other one."""
    found = medians(samples)
    return {f"{ours} to {name}": found[ours] / found[name] for name in found if name != ours}


def p95(samples):
    return statistics.quantiles(samples, n=20)[-1]
