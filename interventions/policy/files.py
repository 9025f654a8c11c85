"""The policy as a TOML file."""

import codecs
import json
import re
import tomllib
from collections.abc import Iterable
from datetime import date, time
from typing import Any

from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules

LARGEST = 1_000_000


def read_rules(content: bytes | str) -> list[Rule]:
    """Raises `BadRules`."""
    text = decode(content)
    try:
        try:
            document = _dates_as_text(tomllib.loads(text))
        except tomllib.TOMLDecodeError:
            document = _dates_as_text(tomllib.loads(text := _unpasted(text)))
    except RecursionError:
        raise _unreadable("The file is nested too deeply.") from None
    except ValueError as error:
        raise _unreadable(_explain(str(error), text)) from None
    if stray := [key for key in document if key != "rule"]:
        raise _unreadable(f"{stray[0][:60]!r} is outside any rule. Begin each with [[rule]].")
    # An empty file is more often an accident than a wish to drop every deny rule.
    if "rule" not in document:
        raise _unreadable("The file holds no [[rule]]. To remove every rule, write: rule = []")
    if not isinstance(document["rule"], list):
        raise _unreadable("Begin each rule with [[rule]], in double brackets.")
    return parse_rules(document["rule"])


def write_rules(rules: Iterable[Rule]) -> str:
    tables = [
        "[[rule]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in rule.written().items())
        for rule in rules
    ]
    return "\n".join(tables) or "rule = []\n"


def toml(value: Any) -> str:
    """One value, on one line."""
    match value:
        case dict():
            pairs = (f"{_key(key)} = {toml(each)}" for key, each in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list():
            return "[" + ", ".join(map(toml, value)) + "]"
        case str() if '"' in value and "'" not in value and value.isprintable():
            return f"'{value}'"
    # JSON writes the other values as TOML does, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def decode(content: bytes | str) -> str:
    """The text of a file as any editor saves it. Raises `BadRules`."""
    if len(content) > LARGEST:
        raise _unreadable("The file is larger than 1 MB.")
    text = content if isinstance(content, str) else _decode(content)
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        # Guessing a code page could change the text that a deny rule compares with.
        line = content.count(b"\n", 0, error.start) + 1
        raise _unreadable(f"Line {line} is not {encoding.upper()}. Save it as UTF-8.") from None


def _unpasted(text: str) -> str:
    """Without the code fence and the no-break spaces that a web page or a chat adds."""
    text = re.sub(r"\A(\s*)```\w*|```\s*\Z", r"\1", text)
    before_value = r"(?m)^[^\S\n]*(?:\w+[^\S\n]*=[^\S\n]*)?"
    return re.sub(before_value, lambda found: re.sub(r"\s", " ", found[0]), text)


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_dates_as_text(each) for each in value]
    return value.isoformat() if isinstance(value, date | time) else value


def _explain(said: str, text: str) -> str:
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", said)
    if not place:
        return f"This is not TOML: {said[:200]}."
    lines = text.rstrip("\n").split("\n")
    number = min(int(place[1] or len(lines)), len(lines))
    line, cause = lines[number - 1], said[: place.start()]
    if re.search("[“”‘’]", line):  # noqa: RUF001
        cause = "Use straight quotes"
    elif re.search("[\u00a0\u200b\u3000\ufeff]", line):
        cause = "It holds an invisible character. Type its spaces again"
    elif cause == "Cannot overwrite a value":
        cause = "This key is given twice. Is a [[rule]] line missing?"
    elif re.match(r"""\s*\w+\s*=\s*[^\s"'\[{]""", line):
        cause = "Put the value in quotes"
    table = re.split(r"(?m)^\s*\[\[", "\n".join(lines[:number]))[-1]
    name = re.search(r"""(?m)^\s*name\s*=\s*["'](.{1,100}?)["']""", table)
    rule = f", in rule {name[1]!r}" if name else ""
    return f"Line {number}{rule}: {cause.rstrip('.')}{'' if '?' in cause else '.'} {line[:120]!r}"


def _unreadable(message: str) -> BadRules:
    return BadRules([Mistake(message)])
