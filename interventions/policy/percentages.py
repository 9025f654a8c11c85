"""Reads and writes shares such as "5%"."""

import re
from decimal import Decimal

_PERCENTAGE = re.compile(r"\s*([0-9]{1,3}(?:[.,][0-9]{1,6})?|\.[0-9]{1,6})\s*%\s*")


def read_percentage(text: str) -> float:
    """Return the share as a number from 0 to 1. Raises `ValueError`."""
    found = _PERCENTAGE.fullmatch(text)
    if found is None or (percent := Decimal(found[1].replace(",", "."))) > 100:
        raise ValueError('Must be a percentage from 0% to 100%, with its sign, like "5%".')
    return float(percent / 100)


def write_percentage(share: float) -> str:
    return f"{(Decimal(repr(share)) * 100).normalize():f}%"
