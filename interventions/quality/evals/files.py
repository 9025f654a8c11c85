"""Writes and reads cases as JSON Lines."""

import json
import re
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agentconsole.core.decoding import decode_text
from agentconsole.runtime import jsontext
from agentconsole.sdk.errors import SetupError
from interventions.quality.evals.cases import Case

_LINE_END = re.compile(r"\r*\n|\r")
_OTHER_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_MAX_MISTAKES = 10


def line_of(case: Case) -> bytes:
    data = {"version": case.version} | case.model_dump(exclude_defaults=True)
    # Some readers end a line at the other separators too.
    return f"{jsontext.dumps_exactly(data).translate(_OTHER_SEPARATORS)}\n".encode()


def read(path: Path) -> dict[int, Case]:
    """Return a file's cases by line number. Raises `SetupError`, which names the faulty lines."""
    cases, mistakes = {}, []
    for number, line in enumerate(_LINE_END.split(_text_of(path)), 1):
        if line := line.strip().removeprefix("\ufeff"):  # joined files keep their marks
            try:
                cases[number] = _parse(line)
            except ValueError as error:
                mistakes.append(f"{path}:{number}: {error}")
    if len(mistakes) > _MAX_MISTAKES:
        mistakes[_MAX_MISTAKES:] = [f"{len(mistakes) - _MAX_MISTAKES:,} more lines have mistakes."]
    if mistakes:
        raise SetupError("\n".join(mistakes))
    if not cases:
        raise SetupError(f"{path} holds no case. `agentconsole eval export` writes them.")
    return cases


def _text_of(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        number = len(_LINE_END.split(before))
        raise SetupError(f"{path}:{number}: This is not UTF-8. Save the file as UTF-8.") from None


def _parse(line: str) -> Case:
    try:
        data = jsontext.loads_exactly(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"This is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}). "
            "Each case is one object, on one line."
        ) from None
    if not isinstance(data, dict):
        raise ValueError("This is not an object. Put each case on a line of its own, in no list.")
    if isinstance(version := data.get("version"), int) and version > 1:
        raise ValueError("A newer agentconsole wrote this case. Upgrade, or export it again.")
    try:
        return Case.model_validate(data)
    except ValidationError as error:
        raise ValueError(" ".join(map(_explain, error.errors()[:3]))) from None


def _explain(error: ErrorDetails) -> str:
    place = ".".join(map(str, error["loc"]))
    match error["type"]:
        case "missing":
            return f"`{place}` is missing."
        case "extra_forbidden" | "unexpected_keyword_argument":
            return f"`{place}` is not a known key."
        case "union_tag_invalid" | "union_tag_not_found":
            return f'`{place}.role` must be "user" or "assistant".'
        case "model_type" | "dict_type" | "dataclass_type" | "model_attributes_type":
            return f"`{place}` must be an object."
    message = error["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}." if place else f"{message}."
