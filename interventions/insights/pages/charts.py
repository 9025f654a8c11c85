"""Lays out the charts.

Horizontal positions are in percent, so that a chart stretches while its text does not.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta, tzinfo
from itertools import pairwise

from agentconsole.core.display.times import duration
from interventions.insights.figures.totals import Totals

_TOP, _BASE = 8, 148
_MAX_LABELS = 4
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)

Reading = Callable[[Totals], float | None]
Series = tuple[str, str, Reading]  # its label, its tone and its value


@dataclass(frozen=True)
class Mark:
    tone: str
    x: str
    y: str
    extent: str = ""  # a bar's height


@dataclass
class Chart:
    legend: list[tuple[str, str]]
    grid: list[tuple[str, str]]
    labels: list[tuple[str, str]]
    columns: list[tuple[str, str, str]]  # where it begins, its numbers in words, and its cases
    column_width: str
    bar_width: str
    bars: list[Mark] = field(default_factory=list)
    points: list[Mark] = field(default_factory=list)
    lines: list[tuple[Mark, Mark]] = field(default_factory=list)


class Plotter:
    def __init__(self, buckets: Sequence[Totals], zone: tzinfo) -> None:
        self.buckets = buckets
        self.width = 100 / len(buckets)
        step = max(bucket.until - bucket.since for bucket in buckets)
        style = "%b %d" if step >= timedelta(hours=23) else "%H:%M"
        self.names = [f"{bucket.since.astimezone(zone):{style}}" for bucket in buckets]

    def stacked(self, *series: Series) -> Chart:
        most = max(sum(read(each) or 0 for _, _, read in series) for each in self.buckets)
        top = 2 * _round_count(most / 2)
        chart = self._frame(series, top, lambda count: f"{count:,.0f}")
        for index, bucket in enumerate(self.buckets):
            below = 0.0
            for _, tone, read in series:
                if value := read(bucket):
                    below += value
                    height = f"{value / top * (_BASE - _TOP):.1f}"
                    chart.bars.append(Mark(tone, self._x(index + 0.15), _y(below / top), height))
        return chart

    def shares(self, *series: Series) -> Chart:
        return self._lines(series, 1, lambda share: f"{share:.0%}")

    def times(self, *series: Series) -> Chart:
        half = max(read(each) or 0 for each in self.buckets for _, _, read in series) / 2
        days = 86400 * _round_count(half / 86400)
        top = 2 * next((each for each in _ROUND_SECONDS if each >= half), days)
        return self._lines(series, top, lambda seconds: re.sub(r" 0+\w$", "", duration(seconds)))

    def _lines(self, series: Sequence[Series], top: float, say: Callable[[float], str]) -> Chart:
        chart = self._frame(series, top, say)
        for _, tone, read in series:
            marks = [
                None if value is None else Mark(tone, self._x(index + 0.5), _y(value / top))
                for index, value in enumerate(map(read, self.buckets))
            ]
            chart.points += filter(None, marks)
            chart.lines += [(left, right) for left, right in pairwise(marks) if left and right]
        return chart

    def _frame(self, series: Sequence[Series], top: float, say: Callable[[float], str]) -> Chart:
        columns = []
        for index, (name, bucket) in enumerate(zip(self.names, self.buckets, strict=True)):
            values = [(label, read(bucket)) for label, _, read in series]
            if said := ", ".join(f"{label} {say(value)}" for label, value in values if value):
                columns.append((self._x(index), f"{name}: {said}", bucket.cases))
        every = math.ceil(len(self.buckets) / _MAX_LABELS)
        labelled = list(enumerate(self.names))[every // 2 : -1 if every > 2 else None : every]
        return Chart(
            legend=[(label, tone) for label, tone, _ in series],
            grid=[(_y(part), say(top * part)) for part in (0, 0.5, 1)],
            labels=[(self._x(index + 0.5), name) for index, name in labelled],
            columns=columns,
            column_width=self._x(1),
            bar_width=self._x(0.7),
        )

    def _x(self, columns: float) -> str:
        return f"{columns * self.width:.2f}%"


def _y(part: float) -> str:
    return f"{_BASE - part * (_BASE - _TOP):.1f}"


def _round_count(least: float) -> int:
    magnitude = int(10 ** math.floor(math.log10(max(least, 1))))
    return next(step * magnitude for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * magnitude >= least)
