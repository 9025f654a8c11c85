"""Handles text for a text box, which hides some characters and has one kind of line break."""

import re
from collections import Counter

from agentconsole.core.display.text import has_unseen

_LINE_BREAK = re.compile(r"\r\n?|\n")


def fits_a_box(text: str) -> bool:
    """Return True if a text box would show every character. Other text is edited as JSON."""
    return not has_unseen(as_in_a_box(text))


def as_in_a_box(text: str) -> str:
    return _LINE_BREAK.sub("\n", text)


def with_line_breaks_of(original: str, typed: str) -> str:
    """Give typed text the line endings of the original.

    An unchanged line keeps its ending, and a new line gets the original's most common one.
    """
    breaks = _LINE_BREAK.findall(original)
    usual = Counter(breaks).most_common(1)[0][0] if breaks else "\n"
    endings = dict(zip(_LINE_BREAK.split(original), breaks, strict=False))
    *lines, last = typed.split("\n")
    return "".join(line + endings.get(line, usual) for line in lines) + last
