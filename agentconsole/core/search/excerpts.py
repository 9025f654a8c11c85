"""Cuts the part of a line that shows why a search found it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from agentconsole.core.search.words import fold

_BEFORE = 30
_LENGTH = 200


def excerpt(text: str, words: Sequence[str]) -> list[tuple[str, bool]]:
    """Return the text around the first of these folded words, in runs that match or do not."""
    text = " ".join(text.split())
    first = min((at for at in map(fold(text).find, words) if at >= 0), default=0)
    start = max(0, _unfolded_position(text, first) - _BEFORE)
    shown = text[start : start + _LENGTH]
    is_match = _matching_characters(shown, words)
    runs = [
        ("".join(shown[at] for at in run), matches)
        for matches, run in groupby(range(len(shown)), is_match.__contains__)
    ]
    cut = ("…", False)
    return [cut] * (start > 0) + runs + [cut] * (start + _LENGTH < len(text))


def _unfolded_position(text: str, position: int) -> int:
    """Folding changes lengths: `ß` becomes two characters, and an accent none."""
    if text.isascii():
        return position
    return bisect_left(range(len(text)), position, key=lambda end: len(fold(text[:end])))


def _matching_characters(text: str, words: Sequence[str]) -> set[int]:
    parts = [fold(character) for character in text]
    origins = [at for at, part in enumerate(parts) for _ in part]
    folded = "".join(parts)
    found: set[int] = set()
    for word in filter(None, words):
        for match in re.finditer(re.escape(word), folded):
            found.update(origins[match.start() : match.end()])
    return found
