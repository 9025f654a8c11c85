"""Finds JSON in text that a model or a tool wrote."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from agentconsole.runtime import jsontext, plain_json

_MAX_EMBEDDED = 20
_MAX_PYTHON_CHARS = 50_000
_OPENING = re.compile(r"[{\[]")
_DECODER = json.JSONDecoder(parse_float=jsontext.WrittenFloat, parse_constant=str)


def parse(text: str) -> list[Any]:
    """Return the objects and lists in a text: it may be JSON, hold some, or be a printed dict."""
    found: list[Any] = []
    position = 0
    for _ in range(_MAX_EMBEDDED):
        if not (opening := _OPENING.search(text, position)):
            break
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
            found.append(value)
        except (ValueError, RecursionError):
            if not found and (printed := _printed(text[opening.start() :])):
                return [printed]
            position = opening.end()
    if not found and text.startswith('"'):  # JSON that was encoded twice
        with suppress(ValueError):
            return parse(json.loads(text))
    return found


def _printed(text: str) -> Any:
    if len(text) <= _MAX_PYTHON_CHARS:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return plain_json.jsonable(ast.literal_eval(text))
    return None
