"""Picks out the arguments that may be ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.masking import MASK

MAX_IDS = 100
_MAX_ID_CHARS = 200

_ID_WORDS = {"id", "ids", "uuid", "guid", "pk"}
_CODE_WORDS = {
    "number",
    "numbers",
    "no",
    "nr",
    "code",
    "codes",
    "sku",
    "skus",
    "ref",
    "reference",
    "key",
    "slug",
}
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_DATE_OR_AMOUNT = re.compile(r"[-+]?\d*\.\d+|\d{1,4}[-/.:]\d\d?([-/.:]\d{1,4})?([T ].*)?")

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Mention:
    """A value in a call's arguments that may name a record."""

    path: Path
    key: str
    value: str
    is_number: bool
    siblings: JsonObject  # the other members of the object that holds it

    @property
    def is_named_as_id(self) -> bool:
        return is_id_key(self.key)

    @property
    def is_id(self) -> bool:
        """Return True if its name or its form marks it as an id.

        Other text names a record only if it was looked up.
        """
        is_code = not _CODE_WORDS.isdisjoint(words(self.key)[-1:])
        return self.is_named_as_id or is_code or (not self.is_number and looks_like_id(self.value))


def words(name: str) -> list[str]:
    """Split `order_id`, `orderId` or `OrderID` into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]


def subject_words(name: str) -> set[str]:
    """Return the words of a name that say what it is about: `order` for `new_order_ids`."""
    return {word.removesuffix("s") for word in words(name) if word not in _ID_WORDS | _CODE_WORDS}


def is_id_key(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:])


def is_id_or_code_key(name: str) -> bool:
    return not (_ID_WORDS | _CODE_WORDS).isdisjoint(words(name)[-1:])


def looks_like_id(text: str) -> bool:
    is_one_word = 4 <= len(text) <= _MAX_ID_CHARS and len(text.split()) == 1
    has_mark = any(each.isdigit() or each == "@" for each in text)
    return is_one_word and has_mark and not _DATE_OR_AMOUNT.fullmatch(text)


def as_id(value: Any) -> str | None:
    """Return the text that a value has as an id, so that 42 and "42" are the same."""
    if isinstance(value, str):
        return value if 0 < len(value) <= _MAX_ID_CHARS and value != MASK else None
    return str(value) if type(value) is int else None


def mentions(args: JsonObject) -> list[Mention]:
    """List the candidates, ids first, so that a long argument cannot crowd those out."""
    found = [each for each, _ in zip(_walk(args, (), "", {}), range(20 * MAX_IDS), strict=False)]
    found.sort(key=lambda each: (not each.is_id, len(each.path)))
    return [each for each in found if each.is_id or not each.is_number][:MAX_IDS]


def target(tool: str, args: JsonObject, customer_id: str = "") -> Mention | None:
    """Guess from the names alone which argument names the record that a call changes."""
    own = [each for each in mentions(args) if len(each.path) == 1 and each.is_id]
    about = subject_words(tool)

    def likelihood(mention: Mention) -> tuple[bool, bool, bool]:
        is_in_name = bool(subject_words(mention.key) & about)
        return mention.value != customer_id, is_id_or_code_key(mention.key), is_in_name

    return max(own, key=likelihood, default=None)


def path_text(path: Path) -> str:
    return ".".join(map(str, path))


def _walk(value: Any, path: Path, key: str, siblings: JsonObject) -> Iterator[Mention]:
    if isinstance(value, dict):
        for name, each in sorted(value.items(), key=lambda item: isinstance(item[1], dict | list)):
            yield from _walk(each, (*path, name), name, value)
    elif isinstance(value, list):
        for index, each in enumerate(value[:MAX_IDS]):
            yield from _walk(each, (*path, index), key, {})
    elif (text := as_id(value)) is not None:
        yield Mention(path, key, text, not isinstance(value, str), siblings)
