"""Keeps only the quotations that stand word for word in the session."""

import re
from collections.abc import Iterator

from agentconsole.runtime import jsontext
from agentconsole.runtime.embedded_json import parse
from interventions.context.transcript import leaves
from interventions.quality.second_opinion.briefing import Briefing

DROPPED = "[…]"

# A single quotation mark counts only at the edge of a word, so that an apostrophe does not.
_QUOTED = re.compile(
    r"""["“„«][^"“”«»]+["”“»]|「[^」]+」|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))+['’](?!\w)"""  # noqa: RUF001
)
_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")  # noqa: RUF001
_AT_THE_EDGES = " \"'.,;:!?…"
# Scripts such as Chinese put no space between words, so a quotation may start anywhere in them.
_LETTER = r"[0-9a-zà-ÿ]"


class Sources:
    """The texts of a briefing that may be quoted."""

    def __init__(self, briefing: Briefing) -> None:
        self._texts = [_plain(each) for each in _texts(briefing)]

    def contain(self, quote: str) -> bool:
        words = _plain(quote).strip(_AT_THE_EDGES)
        whole = re.compile(f"(?<!{_LETTER}){re.escape(words)}(?!{_LETTER})")
        return bool(words) and any(words in each and whole.search(each) for each in self._texts)

    def without_invented(self, sentence: str) -> str:
        """Replace each quotation in a sentence that is not found."""
        return _QUOTED.sub(lambda it: it[0] if self.contain(it[0][1:-1]) else DROPPED, sentence)


def _texts(briefing: Briefing) -> Iterator[str]:
    call = briefing.proposed
    data: list[object] = [
        briefing.records,
        call.tool,
        call.args,
        call.facts,
        call.summary,
        call.preview,
    ]
    for entry in briefing.conversation:
        yield entry.text
        data += [entry.tool, entry.args, *parse(entry.text)]
    yield from map(jsontext.dumps_exactly, data)
    yield from map(str, leaves(data))


def _plain(text: str) -> str:
    return " ".join(text.translate(_PLAIN_MARKS).casefold().split())
