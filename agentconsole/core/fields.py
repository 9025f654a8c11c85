"""Columns that take any text. PostgreSQL's own refuse NUL and lone surrogates."""

import base64
import json
import re
import zlib
from typing import TYPE_CHECKING, Any

from django.db import models

from agentconsole.runtime import jsontext

if TYPE_CHECKING:
    _AnyField = models.Field[Any, Any]
    _TextField = models.TextField[str, str]
else:
    _AnyField, _TextField = models.Field, models.TextField

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace the characters that a database cannot store with U+FFFD.

    Also call it on the text of a `contains` lookup, which Django does not prepare.
    """
    return _UNSTORABLE.sub("\ufffd", text)


class LabelField(_TextField):
    """Text for showing and searching. What a database cannot hold becomes U+FFFD."""

    def get_prep_value(self, value: Any) -> Any:
        prepared = super().get_prep_value(value)
        return prepared and storable(prepared)


class ExactJsonField(_AnyField):
    """JSON kept as text, so that it comes back exactly: `jsonb` would reorder its keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps(value)


class WrittenJsonField(ExactJsonField):
    """JSON text that also keeps the digits that each number was written with."""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else jsontext.loads_exactly(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps_exactly(value)


class PackedJsonField(ExactJsonField):
    """JSON text that also reads the long values of release 0.1.0: "z", then zlib in Base64."""

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else unpack_json(value)


def unpack_json(stored: str) -> Any:
    """Read the text of a `PackedJsonField`."""
    return json.loads(zlib.decompress(base64.b64decode(stored[1:])) if stored[0] == "z" else stored)


def mentions(column: str, word: str) -> models.Q:
    """Return the condition that a column contains a word, in any case.

    SQLite's LIKE ignores the case of ASCII letters only.
    """
    if all(each.isascii() or each.lower() == each.upper() for each in word):
        return models.Q((f"{column}__icontains", word))
    return models.Q((f"{column}__regex", "".join(map(_in_either_case, word))))


def _in_either_case(character: str) -> str:
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(character)
