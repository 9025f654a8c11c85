"""Lays out the team board's chart of new requests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from interventions.inbox.queries.board import Bar

_RIGHT, _BASELINE, _HEIGHT, _PITCH = 294, 128, 120, 23
_GRID_LINES = 3


@dataclass(frozen=True)
class Column:
    bar: Bar
    x: int
    others_top: int
    others_height: int
    storm_top: int
    storm_height: int


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    grid: list[tuple[int, int]]  # each line's value and its y
    total: int
    in_storms: int


def chart(bars: Sequence[Bar]) -> Chart:
    step = _round_up(max(bar.others + bar.in_storms for bar in bars) / _GRID_LINES)

    def height(count: int) -> int:
        return math.ceil(count * _HEIGHT / (step * _GRID_LINES))

    columns = []
    for age, bar in enumerate(reversed(bars)):
        others, storm = height(bar.others), height(bar.in_storms)
        top = _BASELINE - others
        columns.append(Column(bar, _RIGHT - age * _PITCH, top, others, top - storm, storm))
    grid = [(n * step, _BASELINE - height(n * step)) for n in range(_GRID_LINES + 1)]
    in_storms = sum(bar.in_storms for bar in bars)
    return Chart(columns[::-1], grid, in_storms + sum(bar.others for bar in bars), in_storms)


def _round_up(least: float) -> int:
    """Round up to 1, 2 or 5 times a power of ten."""
    power: int = 10 ** max(0, math.floor(math.log10(max(least, 1))))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= least)
