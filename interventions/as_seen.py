"""Gathers what a person had before them when they decided, for the audit entry."""

from dataclasses import dataclass
from typing import Literal

from agentconsole.accounts.models import Person
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions import audit_entries, last_messages, request_context
from interventions.context import summaries
from interventions.context.call_context import CallContext, Check
from interventions.context.loading import Said
from interventions.models import Interrupt


@dataclass(frozen=True)
class Screen:
    """Where a request was read. Each place shows a different part of it."""

    place: Literal["api", "panel", "table", "terminal"] = "api"
    drawn_at: int | None = None  # the last `seq` of the request's own session at that moment
    said: frozenset[int] = frozenset()  # the `seq` of each message under "Last said"
    receipt: str = ""  # of the draft of a modification, if one was shown
    seconds: float | None = None  # for which it was on screen, if the browser said


def of_a_request(interrupt: Interrupt, by: Person, screen: Screen, seen: int | None) -> JsonObject:
    """Return the details of the entry. Messages after `seen` were not shown, so are left out."""
    shown = audit_entries.as_shown(interrupt)
    if screen.place == "table":
        return shown | {"preview": None} | _given({"checks": _checks(interrupt.context.checks)})
    context = request_context.context_of(interrupt)
    if screen.drawn_at and context.last_seq > screen.drawn_at:
        context = request_context.from_the_log(interrupt, screen.drawn_at)
    unread = [each for each in last_messages.unread(interrupt) if each.seq <= (seen or 0)]
    parts: JsonObject = {"unread_messages": _messages(unread)}
    if screen.place == "terminal":
        return shown | _given(parts | {"checks": _checks(context.checks)})
    record = context.changed_record
    parts |= {
        "checks": _checks(request_context.checks_of(interrupt, context, by)),
        "records": record and {context.changed: record.fields},
        "record_from": record and record.origin.model_dump(),
        "ids": meanings(context),
        "evidence": _evidence(interrupt),
        "metadata": masking.mask_in_value(
            interrupt.session.metadata, interrupt.args or {}, interrupt.secret
        ),
    }
    if screen.place == "panel" and seen:
        said = last_messages.last_said(interrupt, last_messages.conversation_of(interrupt), seen)
        parts["last_said"] = _messages([each for each in said if each.seq in screen.said])
    return shown | _given(parts)


def of_a_draft(changed: Interrupt) -> JsonObject:
    return _given(
        {
            "summary": changed.summary,
            "preview": changed.preview,
            "facts": None if changed.facts_stale else changed.shown_facts,
            "evidence": None if changed.facts_stale else _evidence(changed),
            "checks": _checks(changed.context.checks),
            "ids": changed.context.labels,
        }
    )


def meanings(context: CallContext) -> dict[str, str]:
    """Return the words that stand beside each id."""
    found = {each.id: summaries.as_text(each.telling) for each in context.records.values()}
    return {key: text for key, text in (found | context.labels).items() if text}


def _checks(checks: list[Check]) -> list[JsonObject]:
    return [{"code": each.code, "text": each.text} for each in checks]


def _evidence(interrupt: Interrupt) -> list[JsonObject]:
    return [each.model_dump(exclude_defaults=True) for each in interrupt.exhibits]


def _messages(said: list[Said]) -> list[JsonObject]:
    return [{"seq": each.seq, "from": each.side, "text": each.text} for each in said]


def _given(parts: JsonObject) -> JsonObject:
    return {name: each for name, each in parts.items() if each}
