"""Puts a call's context together from its arguments and its session's transcript."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import checks, comparison, ids, search, summaries
from interventions.context.call_context import IN_RECORD, CallContext, Check, Origin, Record
from interventions.context.candidates import named_like
from interventions.context.ids import Mention
from interventions.context.search import Found, Search
from interventions.context.transcript import PastCall, Transcript

_MAX_RECORD_CHARS = 30_000
_MAX_ALL_CHARS = 200_000
_MAX_CHOICES = 40
_KEPT_WHEN_CUT = 20


@dataclass(frozen=True)
class Subject:
    """The call to explain. Its secret arguments are masked."""

    call_id: str
    tool: str
    args: JsonObject
    secret_args: JsonObject = field(default_factory=dict)  # whole, to recognise the same call
    customer_id: str = ""
    known: str = ""  # the session's customer and metadata, as text
    # Code makes up no ids, and an outside agent may have sent none of its lookups.
    checks_ids: bool = True
    has_messages: bool = True  # a gateway is sent none


def build(transcript: Transcript, subject: Subject) -> CallContext:
    mentions = ids.mentions(subject.args)
    found = _find(transcript, mentions)
    changed = _changed(subject, found)
    if changed:
        found |= _find(transcript, list(_replaced_ids(subject.args, found[changed.path][1])))
    records, room = dict[str, Record](), _MAX_ALL_CHARS
    for path, (mention, each) in found.items():
        record = _record(transcript, subject, mention, each, min(room, _MAX_RECORD_CHARS))
        if mention is changed:  # it is shown whole as well
            brief = summaries.fields(record.fields, {}, own_id=record.id, room=summaries.BRIEF)
            record = record.model_copy(update={"telling": brief})
        records[ids.path_text(path)], room = record, room - len(jsontext.dumps(record.fields))
    unexplained = [e for e in mentions if e.is_named_as_id and e.path not in found]
    listed = list(
        checks.about_the_same_call(
            transcript, subject.call_id, subject.tool, subject.args | subject.secret_args
        )
    )
    if subject.checks_ids:
        listed += checks.about_ids(
            transcript, unexplained, subject.known, has_messages=subject.has_messages
        )
    touched = changed and _last_write_to(transcript, changed, found[changed.path][1])
    if changed and not touched:  # a write may have added the items
        known = [each for each in mentions if each.path in found]
        listed += checks.about_items(subject.tool, subject.args, records[changed.key], known)
    return CallContext(
        records=records,
        changed=changed.key if changed else None,
        touched_by=_origin(touched) if touched else None,
        choices=_choices(transcript, found, unexplained),
        checks=[
            Check.model_validate(
                transcript.masked(each.model_dump(exclude={"seq"})) | {"seq": each.seq}
            )
            for each in listed
        ],
    )


def _find(transcript: Transcript, mentions: list[Mention]) -> dict[ids.Path, tuple[Mention, Found]]:
    searched = Search(transcript, {each.value for each in mentions})
    return {each.path: (each, found) for each in mentions if (found := searched.find(each))}


def _changed(subject: Subject, found: dict[ids.Path, tuple[Mention, Found]]) -> Mention | None:
    """Return the id of the record that the call changes.

    The id that the tool's name points to wins. Next comes the record that has the most fields with
    the same names as the arguments.
    """
    guess = ids.target(subject.tool, subject.args, subject.customer_id)
    if guess and guess.is_named_as_id and guess.path not in found:
        return None  # so that no other record is mistaken for one that was never read

    def likelihood(pair: tuple[Mention, Found]) -> tuple[bool, int]:
        mention, fields = pair[0], pair[1].match.fields
        shared = len(subject.args.keys() & fields.keys()) if isinstance(fields, dict) else 0
        return guess is not None and mention.path == guess.path, shared

    own = [
        pair
        for path, pair in found.items()
        if len(path) == 1 and not (isinstance(pair[1].match.fields, str) and pair[1].match.among)
    ]
    return max(own, key=likelihood)[0] if own else None


def _replaced_ids(args: JsonObject, changed: Found) -> Iterator[Mention]:
    """Yield the ids in the record's fields that the call would replace."""
    record = changed.match.fields if isinstance(changed.match.fields, dict) else {}
    for name in args:
        old = comparison.before(name, args, record)
        if old and not old.is_argument and not comparison.is_same(old.value, args[name]):
            for each in ids.mentions({str(old.path[-1]): old.value}):
                if each.is_id:
                    yield replace(each, path=(IN_RECORD, *old.path[:-1], *each.path))


def _record(
    transcript: Transcript, subject: Subject, mention: Mention, found: Found, room: int
) -> Record:
    match = found.match
    fields, is_cut = match.fields, False
    if len(jsontext.dumps(fields)) > room:
        fields, is_cut = _cut(fields, 2 if room > _MAX_RECORD_CHARS / 2 else 0), True
    said = {} if mention.path[0] == IN_RECORD else subject.args
    parent = match.parent if match.place and ids.subject_words(mention.key) else None
    chosen = summaries.fields(
        transcript.masked(fields),
        said,
        beside=mention.siblings if said else None,
        parent=_names_of(transcript, parent),
        own_id=mention.value,
    )
    call_text = jsontext.dumps(said)
    if (other := found.elsewhere) and all(str(value) in call_text for _, value in chosen):
        # The record says no more than the call does, so say where else the id has been seen.
        seen = summaries.fields(
            transcript.masked(other.fields), {}, own_id=mention.value, room=summaries.BRIEF
        )
        chosen += [(f"in {other.place}: {label}".strip(), value) for label, value in seen[:1]]
    return Record(
        id=mention.value,
        fields=transcript.masked(fields),
        origin=_origin(match.source),
        telling=chosen,
        rivals=found.rivals,
        is_cut=is_cut,
    )


def _names_of(transcript: Transcript, parent: JsonObject | None) -> JsonObject:
    texts: JsonObject = transcript.masked(
        {k: v for k, v in (parent or {}).items() if isinstance(v, str)}
    )
    return texts


def _cut(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= 300 else f"{value[:299]}…"
    if not isinstance(value, dict | list):
        return value
    if depth < 0:
        return "…"
    if isinstance(value, list):
        return [_cut(each, depth - 1) for each in value[:_KEPT_WHEN_CUT]]
    return {key: _cut(each, depth - 1) for key, each in list(value.items())[: 2 * _KEPT_WHEN_CUT]}


def _last_write_to(transcript: Transcript, changed: Mention, found: Found) -> PastCall | None:
    for call in transcript.newest_first:
        if call is found.match.source:
            break
        may_have_happened = call.has_succeeded or (call.has_started and not call.outcome)
        if (
            call.is_write
            and may_have_happened
            and any(e.value == changed.value for e in ids.mentions(call.args))
        ):
            return call
    return None


def _choices(
    transcript: Transcript, found: dict[ids.Path, tuple[Mention, Found]], unexplained: list[Mention]
) -> dict[str, list[tuple[str, str]]]:
    """Offer, for each argument that names a record, the other records of its kind."""
    kinds: dict[str, list[tuple[str, Any]]] = {}
    for mention, each in found.values():
        if mention.key not in kinds and mention.is_id:
            kinds[mention.key] = search.of_the_same_kind(transcript, each.match, _MAX_CHOICES)
    kinds = {key: records for key, records in kinds.items() if len(dict(records)) > 1}
    # An id that names nothing is the one that most needs replacing.
    for key in dict.fromkeys(each.key for each in unexplained if each.key not in kinds):
        kinds[key] = named_like(transcript, key, _MAX_CHOICES)
    return {key: _labelled(transcript, records) for key, records in kinds.items() if records}


def _labelled(transcript: Transcript, records: list[tuple[str, Any]]) -> list[tuple[str, str]]:
    labels: dict[str, str] = {}
    for value, record in records:
        label = summaries.as_text(summaries.fields(transcript.masked(record), {}, own_id=value))
        labels.setdefault(transcript.masked(value), label)
    return list(labels.items())


def _origin(call: PastCall) -> Origin:
    return Origin(tool=call.tool, seq=call.seq, at=call.at.isoformat(), was_sent=call.was_sent)
