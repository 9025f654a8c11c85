"""Suggests what was meant by a name that matches nothing."""

import difflib
from collections.abc import Iterable

_MAX_LISTED = 30


def closest(wrong: str, known: Iterable[str]) -> str | None:
    """Return the known name that is most like this one, ignoring case, if any is close."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(wrong[:100].casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def nearest(wrong: str, known: Iterable[str], plural: str) -> str:
    """Return a sentence that offers the closest known name, or else lists the known ones."""
    names = sorted(known)
    if close := closest(wrong, names):
        return f"Did you mean {close!r}?"
    if not names:
        return f"There are no {plural}."
    return f"The {plural} are: {', '.join(names[:_MAX_LISTED])}."
