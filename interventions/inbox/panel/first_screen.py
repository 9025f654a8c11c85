"""Gathers a request's first screen: what to check, the call, the conversation and the record."""

from dataclasses import dataclass
from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions import last_messages, request_context
from interventions.context import ids
from interventions.context.call_context import Record
from interventions.context.loading import Said
from interventions.context.transcript import leaves
from interventions.inbox.panel import argument_rows
from interventions.models import Interrupt

_CHARS_IN_A_COLUMN = 17


@dataclass(frozen=True)
class RecordCard:
    """A record laid out for reading: its plain fields first, then its lists and objects."""

    title: str
    plain: list[tuple[str, Any, int]]  # with the columns that the value needs, from 1 to 3
    nested: list[
        tuple[str, list[tuple[Any, bool]], bool]
    ]  # items, each with whether the call names it

    @property
    def height(self) -> int:
        """Estimate the height in lines of text."""
        lists = sum(
            1 + sum(1 + len(str(e)) // 150 for e, _ in items) for _, items, _ in self.nested
        )
        return sum(columns for *_, columns in self.plain) * 2 // 3 + lists


def first_screen(interrupt: Interrupt, person: Person) -> dict[str, Any]:
    context, args = request_context.context_of(interrupt), interrupt.shown_args or {}
    rows, record = argument_rows.rows(args, context), context.changed_record
    extras = len(interrupt.facts) + 3 * (bool(interrupt.facts) + bool(interrupt.preview))
    card = _card(record, context.changed or "", args) if record else None
    is_short = (
        card is None
        or sum(e.height for e in rows) + extras + card.height <= argument_rows.LINES_ON_A_SCREEN
    )
    conversation = last_messages.conversation_of(interrupt)
    # A sub-agent's root is read after its request, and may have a message that is not shown yet.
    is_ahead = conversation.last_message > interrupt.last_message and interrupt.session.root_id
    seen = interrupt.last_message if is_ahead else conversation.last_seq
    said = last_messages.last_said(interrupt, conversation)
    return {
        "context": context,
        "checks": request_context.checks_of(interrupt, context, person),
        "argument_rows": rows,
        "record": record,
        "record_card": card,
        # The record goes under a short call, which leaves the other column to the conversation.
        "is_short_call": is_short,
        "said": said if is_short else _without_the_older_message(said),
        "unread": last_messages.unread(interrupt) if interrupt.is_open else [],
        "seen_seq": seen,
        "facts_version": interrupt.facts_version,
        "metadata": masking.mask_in_value(
            interrupt.session.metadata, interrupt.args or {}, interrupt.secret
        ),
    }


def _without_the_older_message(said: list[Said]) -> list[Said]:
    has_a_reply_between = len(said) > 2 and said[0].side != "agent" and said[1].side == "agent"
    return said[1:] if has_a_reply_between else said


def _card(record: Record, key: str, args: JsonObject) -> RecordCard:
    noun = " ".join(
        word for word in ids.words(key) if word.removesuffix("s") in ids.subject_words(key)
    )
    title = f"{noun.capitalize() or 'Record'} {record.id}"
    if not isinstance(record.fields, dict):
        return RecordCard(title, [("", record.fields, 3)], [])
    named = {each.value for each in ids.mentions(args) if each.is_id} - {record.id}
    plain, nested = [], []
    for name, value in record.fields.items():
        if not (isinstance(value, dict | list) and value):
            if ids.as_id(value) != record.id:  # the title has it
                plain.append((name, value, min(1 + len(str(value)) // _CHARS_IN_A_COLUMN, 3)))
            continue
        is_mapping = isinstance(value, dict) and all(isinstance(e, dict) for e in value.values())
        is_list = isinstance(value, list) and any(isinstance(e, dict | list) for e in value)
        items = value if is_list else _entries(value) if is_mapping else [value]
        marked = [(e, not named.isdisjoint(map(str, leaves(_without_lists(e))))) for e in items]
        nested.append((name, marked, is_list or is_mapping))
    # Lists come before objects, since a call most often changes one of their items.
    return RecordCard(title, plain, sorted(nested, key=lambda each: not each[2]))


def _without_lists(item: Any) -> Any:
    """An item that only lists other things' ids, as a parcel does, is not named by them."""
    is_object = isinstance(item, dict)
    return [e for e in item.values() if not isinstance(e, list)] if is_object else item


def _entries(mapping: Any) -> list[Any]:
    return [each if key in each.values() else {"key": key, **each} for key, each in mapping.items()]
