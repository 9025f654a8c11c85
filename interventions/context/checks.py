"""Finds the facts in a session's log that should make a reviewer look twice."""

import re
from collections.abc import Iterator, Sequence

from agentconsole.core.display.text import shortened
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import comparison, ids
from interventions.context.call_context import Check, Record
from interventions.context.ids import Mention
from interventions.context.transcript import PastCall, Transcript

_QUOTED_CHARS = 160
_MAX_NAMED = 4
_ADDING = {"add", "append", "attach", "insert", "new", "to", "replacement"}
# An outside agent may know more than it has sent.
_NOT_SENT = "It is in no message or result that the agent has sent."
_NO_MESSAGES = "No tool of the gateway gave it. The console does not see what people said."
_NO_RECORD_SENT = "No result that the agent has sent holds the record."


def about_the_same_call(
    transcript: Transcript, call_id: str, tool: str, args: JsonObject
) -> Iterator[Check]:
    earlier = [
        each
        for each in transcript.newest_first
        if each.tool == tool and each.id != call_id and _has_arguments(each, args)
    ]
    if ran := next((each for each in earlier if each.has_succeeded), None):
        yield Check(
            code="same_call_ran", lead="The same call already ran:", detail=_quote(ran), seq=ran.seq
        )
    elif begun := next((each for each in earlier if each.has_started and not each.outcome), None):
        lead = "The same call has started, and its outcome is not known."
        yield Check(code="same_call_started", lead=lead, seq=begun.seq)
    elif failed := next((each for each in earlier if each.has_failed), None):
        yield Check(
            code="same_call_failed",
            lead="The same call failed:",
            detail=_quote(failed),
            seq=failed.seq,
        )
    elif rejected := next((each for each in earlier if each.outcome == "rejected"), None):
        lead = "The same call was rejected earlier."
        yield Check(code="same_call_rejected", lead=lead, seq=rejected.seq)


def about_ids(
    transcript: Transcript, unexplained: Sequence[Mention], known: str, *, has_messages: bool
) -> Iterator[Check]:
    """Report the ids that name no record. `known` is what else the agent was given, as text."""
    is_partial = any(each.was_sent for each in transcript.calls.values())
    unseen: dict[str, None] = {}
    unread: dict[str, int | None] = {}
    for mention in {each.value: each for each in unexplained}.values():
        if misspelt := _misspelt(transcript, mention):
            yield misspelt
            continue
        pattern = re.compile(rf"(?<![^\W_]){re.escape(mention.value.lstrip('#'))}(?![^\W_])", re.I)
        source = next((e for e in transcript.newest_first if _gives(e, pattern)), None)
        if source or any(map(pattern.search, [known, *transcript.told])):
            unread[mention.value] = source.seq if source else None
        else:
            unseen[mention.value] = None
    if unseen:
        lead = (
            f"{_listed(list(unseen))} {'appears' if len(unseen) == 1 else 'appear'} nowhere before."
        )
        detail = _NOT_SENT if is_partial else "No person said it, and no tool gave it."
        detail = detail if has_messages else _NO_MESSAGES
        yield Check(code="unknown_id", lead=lead, detail=detail)
    if unread:
        lead = f"{_listed(list(unread))} {'was' if len(unread) == 1 else 'were'} never looked up."
        seq = next(filter(None, unread.values()), None)
        detail = _NO_RECORD_SENT if is_partial else "The agent has not seen the record."
        yield Check(code="never_read", lead=lead, detail=detail, seq=seq)


def about_items(
    tool: str, args: JsonObject, changed: Record, mentions: Sequence[Mention]
) -> Iterator[Check]:
    """Report the ids in a list such as `item_ids` that are no items of the changed record."""
    record = changed.fields if isinstance(changed.fields, dict) and not changed.is_cut else {}
    for name, given in args.items():
        is_addition = not _ADDING.isdisjoint([*ids.words(tool), *ids.words(name)])
        if is_addition or not isinstance(given, list) or comparison.before(name, args, record):
            continue
        place, held = _ids_of_items(record, name)
        listed = (e.value for e in mentions if e.path[0] == name and len(e.path) == 2 and e.is_id)
        if held and (strangers := [each for each in dict.fromkeys(listed) if each not in held]):
            verb = "is" if len(strangers) == 1 else "are"
            lead = f"{_listed(strangers)} {verb} not among the {place} of {changed.id}."
            yield Check(code="not_in_record", lead=lead, seq=changed.origin.seq)


def _ids_of_items(record: JsonObject, name: str) -> tuple[str, set[str]]:
    """Find the record's list that an argument is about, and return its name and its ids."""
    own_key = name.removesuffix("s")
    for place, items in record.items():
        if isinstance(items, list) and all(isinstance(each, dict) for each in items):
            is_its_list = ids.subject_words(place) == ids.subject_words(name)
            keys = (own_key, "id") if is_its_list else (own_key,)
            if held := {value for e in items for key in keys if (value := ids.as_id(e.get(key)))}:
                return " ".join(ids.words(place)), held
    return "", set()


def _misspelt(transcript: Transcript, mention: Mention) -> Check | None:
    """Report an id that differs only in case or punctuation from one that was looked up."""
    for call in transcript.newest_first:
        read = ids.as_id(call.args.get(mention.key))
        is_alike = read and read != mention.value and _bare(read) == _bare(mention.value)
        if read and is_alike and call.has_succeeded and not call.is_write:
            lead = f"{shortened(mention.value, 60)} was never looked up as it is written here."
            detail = f"The agent looked up {shortened(read, 60)}."
            return Check(code="never_read", lead=lead, detail=detail, seq=call.seq)
    return None


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _has_arguments(call: PastCall, args: JsonObject) -> bool:
    return call.args.keys() == args.keys() and (not args or comparison.is_same(call.args, args))


def _gives(call: PastCall, pattern: re.Pattern[str]) -> bool:
    """Return True if a call's result supplied the id.

    One that only repeats an id from its own arguments, as an error does, does not count.
    """
    return bool(call.outcome and not pattern.search(call.args_text) and pattern.search(call.text))


def _quote(call: PastCall) -> str:
    is_data = call.text.lstrip()[:1] in ("{", "[") and not call.has_failed
    text = (
        ""
        if is_data
        else shortened(" ".join(call.text[: 2 * _QUOTED_CHARS].split()), _QUOTED_CHARS)
    )
    return f"“{text}”" if text else "it succeeded." if call.has_succeeded else "it gave no reason."


def _listed(values: list[str]) -> str:
    named = [shortened(each, 60) for each in values[:_MAX_NAMED]]
    if len(values) > _MAX_NAMED:
        named.append(f"{len(values) - _MAX_NAMED} more")
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
