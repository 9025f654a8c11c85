"""The policy as a TOML file."""

import re
from collections.abc import Iterable
from datetime import date, time
from typing import Any

import tomli  # the standard library's copy takes quadratic time on a key with many dots
import tomlkit
from tomlkit.container import Container
from tomlkit.items import InlineTable, Item, Trivia

from agentconsole.core.decoding import decode_text
from interventions.policy.mistakes import BadRules, Mistake
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules

LARGEST = 1_000_000


def read_rules(content: bytes | str) -> list[Rule]:
    """Parse and validate a policy file. Raises `BadRules`."""
    text = decode(content)
    try:
        document = _dates_as_text(_parse(text))
    except tomli.TOMLDecodeError as error:
        raise _unreadable(_explain(error)) from None
    except RecursionError:
        raise _unreadable("The file is nested too deeply.") from None
    except ValueError as error:  # such as a number with thousands of digits
        raise _unreadable(f"This is not TOML: {str(error)[:200]}.") from None
    if stray := [key for key in document if key != "rule"]:
        raise _unreadable(f"{stray[0][:60]!r} is outside any rule. Begin each with [[rule]].")
    # An empty file is more often an accident than a wish to drop every deny rule.
    if "rule" not in document:
        raise _unreadable("The file holds no [[rule]]. To remove every rule, write: rule = []")
    if not isinstance(document["rule"], list):
        raise _unreadable("Begin each rule with [[rule]], in double brackets.")
    return parse_rules(document["rule"])


def write_rules(rules: Iterable[Rule]) -> str:
    """Return the rules as a file, with one line for each key."""
    tables = [{key: _inline(value) for key, value in rule.written().items()} for rule in rules]
    return tomlkit.dumps({"rule": tables})


def toml(value: Any) -> str:
    """Return one value as the file has it."""
    return _inline(value).as_string()


def _inline(value: Any) -> Item:
    match value:
        case dict():
            # `tomlkit.inline_table()` would search all earlier keys for the place of each new one.
            table = InlineTable(Container(parsed=True), Trivia(), new=True)
            table.update({key: _inline(each) for key, each in value.items()})
            return table
        case list():
            array = tomlkit.array()
            array.extend(map(_inline, value))
            return array
        case str() if '"' in value and "'" not in value and value.isprintable():
            return tomlkit.string(value, literal=True)  # a condition reads better unescaped
    item: Item = tomlkit.item(value)
    return item


def decode(content: bytes | str) -> str:
    """Return the text of a file, with plain line endings. Raises `BadRules`."""
    if len(content) > LARGEST:
        raise _unreadable("The file is larger than 1 MB.")
    try:
        text = content if isinstance(content, str) else decode_text(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        encoding = error.encoding.upper()
        raise _unreadable(f"Line {line} is not {encoding}. Save it as UTF-8.") from None
    # TOML forbids a pasted byte order mark, DOS's end-of-file mark and a bare carriage return.
    return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))


def _parse(text: str) -> dict[str, Any]:
    """Parse TOML, and if that fails, parse it again without the leftovers of pasting.

    The text is tried unchanged first, since cleaning it could change a multi-line string.
    """
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return tomli.loads(_clean_pasted(text))


def _clean_pasted(text: str) -> str:
    """Remove the code fence and the no-break spaces that a web page or a chat adds."""
    text = re.sub(r"\A(\s*)```\w*|```\s*\Z", r"\1", text)
    before_value = r"(?m)^[^\S\n]*(?:\w+[^\S\n]*=[^\S\n]*)?"
    return re.sub(before_value, lambda found: re.sub(r"\s", " ", found[0]), text)


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_dates_as_text(each) for each in value]
    return value.isoformat() if isinstance(value, date | time) else value


def _explain(error: tomli.TOMLDecodeError) -> str:
    """Describe a TOML error with its line, its rule and the likely fix.

    Each pattern reads only one line, once.
    """
    lines = error.doc.rstrip("\n").split("\n")[: error.lineno]
    line, cause = lines[-1], error.msg[:200]
    if re.search("[“”‘’]", line):  # noqa: RUF001
        cause = "Use straight quotes"
    elif re.search("[\u00a0\u200b\u3000\ufeff]", line):
        cause = "It holds an invisible character. Type its spaces again"
    elif cause == "Cannot overwrite a value":
        cause = "This key is given twice. Is a [[rule]] line missing?"
    elif re.match(r"""\s*\w+\s*=\s*[^\s"'\[{]""", line):
        cause = "Put the value in quotes"
    rule = f", in rule {name!r}" if (name := _name_of_last_rule(lines)) else ""
    sentence = cause if cause.endswith("?") else f"{cause.rstrip('.')}."
    return f"Line {len(lines)}{rule}: {sentence} {line[:120]!r}"


def _name_of_last_rule(lines: list[str]) -> str:
    name = ""
    for line in filter(None, map(str.lstrip, lines)):
        if line.startswith("[["):
            name = ""
        elif not name and (found := re.match(r"""name\s*=\s*["'](.{1,100}?)["']""", line)):
            name = found[1]
    return name


def _unreadable(message: str) -> BadRules:
    return BadRules([Mistake(message)])
