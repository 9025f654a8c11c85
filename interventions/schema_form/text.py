"""Handles text for a text box, which hides some characters and has one kind of line break."""

import re
from collections import Counter

import regex

from agentconsole.core.display.text import is_unseen

_LINE_BREAK = re.compile(r"\r\n?|\n")
# Matches invisible characters where they are a normal part of an emoji or a word.
_SPELLING = regex.compile(
    r"""
    \U0001F3F4[\U000E0061-\U000E007A]{4,6}\U000E007F  # a region's flag
    | (?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]
    | (?<=[0-9#*])\ufe0f(?=\u20e3)  # a keycap
    | (?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f])\u200d(?=\p{Extended_Pictographic})
    | (?<=[\p{L}\p{M}])(?<!\p{Latin})[\u200c\u200d](?=\p{L})  # as in Persian or Hindi
    """,
    regex.VERBOSE,
)


def fits_a_box(text: str) -> bool:
    """Return True if a text box would show every character. Other text is edited as JSON."""
    return not any(map(is_unseen, _SPELLING.sub("", as_in_a_box(text))))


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
