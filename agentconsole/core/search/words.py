"""Turns text into the index's tokens, and a search into words.

A token is the four characters from one position of a word, or fewer at its end. Any part of a word
can then be found, in a language without spaces too, and both databases agree on what matches.
"""

import re
import unicodedata
from collections.abc import Iterable

from agentconsole.core.fields import storable

TOKEN_CHARS = 4
MAX_WORDS = 10

_SHORTEST_TRIMMED = 3
_ACCENTS = re.compile("[\u0300-\u036f]")
# JSON escapes quotes, backslashes and control characters, so no token contains one.
_PIECE = re.compile(r'[^\s"\\\x00-\x1f]+')
# Both databases give ASCII punctuation a meaning. They take other characters as they are.
_PUNCTUATION = {code: 0xFF00 + code for code in range(128) if not chr(code).isalnum()}


def fold(text: str) -> str:
    """Remove the differences that a search ignores: case, accents and the width of characters."""
    plain = unicodedata.normalize("NFKD", storable(text)).casefold().replace("\u0131", "i")
    return unicodedata.normalize("NFC", _ACCENTS.sub("", plain))


def split(search: str) -> list[str]:
    """Return the words of a search, as they were typed."""
    return storable(search).split()[:MAX_WORDS]


def trimmed(word: str) -> str:
    """Drop the punctuation around a word, so that `#75247` also finds the argument `75247`."""
    inner = word.lstrip("#＃\"'“‘(").rstrip("\"'”’).,;:!?。，？！")  # noqa: RUF001
    return inner if len(inner) >= _SHORTEST_TRIMMED else word


def tokens_of(texts: Iterable[str]) -> set[str]:
    pieces = {piece for text in texts for piece in _pieces(text)}
    return {piece[at : at + TOKEN_CHARS] for piece in pieces for at in range(len(piece))}


def tokens_to_find(words: Iterable[str]) -> set[str]:
    """Return tokens that every text with these words has. A short one is the start of a token."""
    return {
        piece[at : at + TOKEN_CHARS]
        for word in words
        for piece in _pieces(word)
        if not (len(piece) == 1 and piece.isascii())  # nearly every text has each letter and digit
        for at in range(max(1, len(piece) - TOKEN_CHARS + 1))
    }


def _pieces(text: str) -> list[str]:
    return [piece.translate(_PUNCTUATION) for piece in _PIECE.findall(fold(text))]
