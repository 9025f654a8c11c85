"""Reads and writes durations and rates, such as `90s`, `15 min`, `1h30m` and `3 per 24h`."""

import re
from dataclasses import dataclass
from decimal import Decimal

_LONGEST = 366 * 86400
_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w wk week weeks",
    }.items()
    for spelling in spellings.split()
}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,6})?)\s*([a-z]+)\s*(?:,|and\b)?\s*")
_RATE = re.compile(r"([0-9]{1,9})\s*(?:calls?\s*)?(?:per|in|every|/)\s*(.+)")


@dataclass(frozen=True)
class Rate:
    count: int
    seconds: int

    def __str__(self) -> str:
        return f"{self.count} per {write_duration(self.seconds)}"


def read_duration(text: str) -> int:
    """Parse a duration into whole seconds. Raises `ValueError`."""
    rest = text.strip().lower()
    total = Decimal(0)
    while True:
        part = _PART.match(rest)
        if not part or part[2] not in _UNITS:
            raise ValueError(
                f"{text[:40]!r} is not a length of time. "
                'Write it like "90s", "15 min", "1h30m" or "30d".'
            )
        total += Decimal(part[1]) * _UNITS[part[2]]
        if not (rest := rest[part.end() :]):
            break
    if not 1 <= total <= _LONGEST:
        raise ValueError("Must be at least a second, and at most a year.")
    return round(total)


def read_window(text: str) -> int:
    """Parse what follows "per": a duration, or a bare unit such as `day`."""
    return read_duration(f"1{text}" if text.strip().lower() in _UNITS else text)


def in_words(seconds: int) -> str:
    """Write a duration in the largest unit that fits it, such as "30 days" or "24 hours"."""
    units = {"day": 86400 if seconds > 86400 else 0, "hour": 3600, "minute": 60, "second": 1}
    unit, size = next((unit, size) for unit, size in units.items() if size and not seconds % size)
    return f"{seconds // size:,} {unit}{'s' * (seconds != size)}"


def write_duration(seconds: int) -> str:
    days, seconds = divmod(seconds, 86400) if seconds > 86400 else (0, seconds)
    parts = {"d": days, "h": seconds // 3600, "m": seconds % 3600 // 60, "s": seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count)


def read_rate(text: str) -> Rate:
    """Parse a rate such as `3 per 24h`. Raises `ValueError`."""
    found = _RATE.fullmatch(text.strip().lower())
    if not found or not int(found[1]):
        raise ValueError(
            f'{text[:40]!r} is not a rate. Write it like "3 per 24h", with a count of 1 or more.'
        )
    return Rate(int(found[1]), read_window(found[2]))
