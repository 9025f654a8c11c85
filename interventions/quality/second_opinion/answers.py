"""Reads the second model's reply. Whatever is not a clear answer counts as unsure."""

import re
from dataclasses import dataclass, field
from typing import Any

from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.embedded_json import parse
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from agentconsole.sdk import schemas
from agentconsole.sdk.errors import InvalidArguments
from agentconsole.sdk.model import Reply
from interventions.context.transcript import leaves
from interventions.quality.second_opinion.briefing import Briefing, Call
from interventions.quality.second_opinion.models import OBJECTIONS, Verdict
from interventions.quality.second_opinion.quotes import Sources
from sessions.log.events import TokenUsage

_MAX_REASON_CHARS = 400
_MAX_QUOTES = 3
_MAX_QUOTE_CHARS = 200
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    reason: str
    quotes: list[str] = field(default_factory=list)
    change: JsonObject = field(default_factory=dict)
    has_failed: bool = False
    model: str = ""
    usage: TokenUsage | None = None

    @property
    def is_objection(self) -> bool:
        return self.verdict in OBJECTIONS


def failure(reason: str) -> Answer:
    return Answer(Verdict.UNSURE, reason, has_failed=True)


NO_ANSWER = failure("Its model gave no answer.")


def read(reply: Reply, briefing: Briefing) -> Answer:
    if reply.truncated:
        return failure("Its answer was cut off by the token limit.")
    text = _THINKING.sub("", reply.text)
    found = [each for each in parse(text) if isinstance(each, dict) and "verdict" in each]
    said = found[0] if len(found) == 1 else {}
    word, reason = str(said.get("verdict")).strip().lower(), said.get("reason")
    if word not in Verdict.values or not isinstance(reason, str) or not reason.strip():
        return failure("Its answer could not be read.")
    verdict, changed = Verdict(word), _changed(said.get("change"), briefing.proposed)
    # An approval in the middle of other text may only be repeated from the conversation.
    if verdict == Verdict.APPROVE and (changed or not _is_only_json(text)):
        return failure("Its answer was not a plain approval.")
    sources = Sources(briefing)
    sentence = sources.without_invented(" ".join(reason.split())[: 10 * _MAX_REASON_CHARS])
    is_usable = verdict == Verdict.MODIFY and _is_usable(changed, briefing.proposed)
    return Answer(
        verdict,
        shortened(sentence, _MAX_REASON_CHARS),
        _quotes(said.get("quotes"), sources),
        changed if is_usable else {},
    )


def _is_only_json(text: str) -> bool:
    bare = text.strip().removeprefix("```json").strip("`")
    try:
        return "verdict" in dict(jsontext.loads_exactly(bare).items())
    except (ValueError, AttributeError):
        return False


def _quotes(given: Any, sources: Sources) -> list[str]:
    texts = [each for each in leaves(given) if isinstance(each, str)][: 10 * _MAX_QUOTES]
    bare = dict.fromkeys(" ".join(each.split()).strip('"“”') for each in texts)
    found = [shortened(each, _MAX_QUOTE_CHARS) for each in bare if sources.contain(each)]
    return found[:_MAX_QUOTES]


def _changed(change: Any, call: Call) -> JsonObject:
    """Return the arguments that differ, since a model may repeat those that it leaves alone."""
    given = change.items() if isinstance(change, dict) else ()
    return {
        n: new for n, new in given if n not in call.args or not jsontext.same(new, call.args[n])
    }


def _is_usable(changed: JsonObject, call: Call) -> bool:
    """Return True if a person could send this change as it is."""
    known = {*call.args, *Schema.of(call.args_schema).names} - {*call.locked, *call.secret}
    if not changed.keys() <= known or masking.MASK in jsontext.dumps(changed):
        return False
    try:
        schemas.validate(call.args | changed, call.args_schema)
    except InvalidArguments as invalid:  # a masked secret need not fit
        return all(each.path and each.path[0] in call.secret for each in invalid.errors)
    except ArithmeticError:  # `multipleOf`, on a number too large for a float
        return False
    return True
