"""Names that a model can call, for the tools of one MCP server."""

import re
from collections import Counter
from collections.abc import Mapping

from agentconsole.runtime import jsontext

_MAX_LENGTH = 64
_SUFFIX_LENGTH = 6


def callable_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_MAX_LENGTH]


def distinct_names(wanted: Mapping[str, str]) -> dict[str, str]:
    """Map the server's name for each tool to its wanted name, made callable and distinct.

    In a clash, a name that needed no change stays. The others end in a digest of the server's
    name, so every process finds the same ones, in whatever order the server lists them.
    """
    counts = Counter(map(callable_name, wanted.values()))
    names = {}
    for original, name in wanted.items():
        names[original] = callable_name(name)
        if names[original] != name and counts[names[original]] > 1:
            stem = names[original][: _MAX_LENGTH - _SUFFIX_LENGTH - 1]
            names[original] = f"{stem}_{jsontext.digest(original)[:_SUFFIX_LENGTH]}"
    return names
