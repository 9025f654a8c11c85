"""Gives a condition only the values that it reads.

Converting a value for the evaluator takes time in proportion to its size. So a long list that no
rule reads is never converted, and one that many rules read is converted once.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

from interventions.policy import conditions

Path = tuple[str, ...]  # a variable's name, and then its fields

_FIELD = r"""\s*\.\s*\w+\b(?!\s*(?:\(|//))|\[\s*(?:"\w+"|'\w+')\s*\]"""
# A lookahead, so that a match which begins in a comment cannot swallow a real one.
_READ = re.compile(rf"(?=\b({'|'.join(conditions.ALL_VARIABLES)})\b((?:{_FIELD})*))")


@functools.lru_cache(maxsize=2048)
def read_by(source: str) -> frozenset[Path]:
    """Return paths that cover all that an expression can read.

    They may cover more: a name in quotes counts too, and `args[key]` reads all of `args`.
    """
    found = {(name, *re.findall(r"\w+", fields)) for name, fields in _READ.findall(source)}
    used = {name for name in {path[0] for path in found} if conditions.uses(source, name)}
    return frozenset(path for path in found if path[0] in used)


def reads(source: str | None, variable: str) -> bool:
    return source is not None and any(path[0] == variable for path in read_by(source))


def select(
    paths: frozenset[Path], value_of: Callable[[str], Any], convert: Callable[[Path, Any], Any]
) -> dict[str, Any]:
    """Return the variables, cut down to `paths`. `convert` gets each part that is kept whole."""

    def part(at: Path, value: Any) -> Any:
        if at in paths or not isinstance(value, dict):
            return convert(at, value)
        wanted = {path[len(at)] for path in paths if path[: len(at)] == at}
        return {name: part((*at, name), value[name]) for name in wanted if name in value}

    return {name: part((name,), value_of(name)) for name in {path[0] for path in paths}}
