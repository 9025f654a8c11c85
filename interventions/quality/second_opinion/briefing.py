"""All that the second model reads about a call. Secrets are masked in every part.

`agentconsole eval export` writes these values, so that a second opinion can be scored later.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions import request_context
from interventions.context.transcript import PastCall, Transcript
from interventions.models import Interrupt, Kind, Status
from sessions.log.events import AgentReplied, Event, MessageReceived, TurnFinished
from sessions.log.reading import read_events
from sessions.log.session_secrets import SessionSecrets
from sessions.models import CallRecord, Session
from sessions.ports import Proposal

_MAX_EVENTS = 3000


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


class Call(Value):
    """The call to judge."""

    tool: str
    args: JsonObject
    summary: str = ""
    facts: JsonObject = {}
    preview: str = ""
    args_schema: JsonObject = Field({}, alias="schema")
    locked: list[str] = []
    secret: list[str] = []

    @classmethod
    def of(cls, call: Proposal | Interrupt | CallRecord) -> Self:
        args = call.args or {}
        return cls(
            tool=call.tool,
            args=masking.mask_arguments(args, call.secret),
            summary=call.summary,
            facts=masking.mask_in_value(call.facts, args, call.secret),
            preview="" if isinstance(call, CallRecord) else call.preview,
            schema=call.schema,
            locked=list(call.locked),
            secret=list(call.secret),
        )


class Entry(Value):
    """Something that was said, or another call with its result. `task` is a sub-agent's task."""

    role: Literal["customer", "staff", "agent", "task", "tool"]
    text: str = ""
    tool: str = ""
    args: JsonObject | None = None
    outcome: str = ""  # empty while the call has no result

    @classmethod
    def of_call(cls, call: PastCall, secrets: SessionSecrets) -> Self:
        return cls(
            role="tool",
            tool=call.tool,
            args=secrets.mask_arguments(call.args),
            outcome=call.outcome,
            text=secrets.mask(call.text),
        )


class Briefing(Value):
    conversation: list[Entry]
    records: dict[str, Any] = {}  # by the path of the argument that names each
    proposed: Call


def load(
    session: Session, call_id: str, call: Call, through: int, secrets: SessionSecrets
) -> Briefing:
    """Read a call's briefing from the log, as that stood at the event `through`."""
    as_request = Interrupt(
        session=session,
        kind=Kind.APPROVAL,
        status=Status.APPROVED,
        opened_seq=through,
        call_id=call_id,
        tool=call.tool,
        args=call.args,
    )
    records = request_context.context_of(as_request).records
    shown = {name: secrets.mask(getattr(call, name)) for name in ("summary", "facts", "preview")}
    return Briefing(
        conversation=_conversation(session, call_id, through, secrets),
        records={path: secrets.mask(record.fields) for path, record in records.items()},
        proposed=call.model_copy(update=shown | {"args": secrets.mask(call.args)}),
    )


def calls_in(log: Iterable[Event]) -> dict[str, PastCall]:
    """Return a log's calls by id. A large result is shortened, as it was for the agent."""
    return Transcript.of(log, lambda file: "").calls


def _conversation(
    session: Session, call_id: str, through: int, secrets: SessionSecrets
) -> list[Entry]:
    log = read_events(session.id, after=through - _MAX_EVENTS, through=through)
    entries = list(_entries(log, call_id, secrets))
    if session.root_id and log:  # the customer wrote in the root session
        root = Session.objects.only("last_seq").get(id=session.root_id)
        around = read_events(root.id, after=root.last_seq - _MAX_EVENTS)
        entries = [*_entries([e for e in around if e.at <= log[-1].at], "", secrets), *entries]
        entries.sort(key=lambda each: each[0])
    return [entry for _, entry in entries]


def _entries(
    log: list[Event], left_out: str, secrets: SessionSecrets
) -> Iterator[tuple[datetime, Entry]]:
    """Yield a log's messages and calls in order. A call stands at its latest event."""
    calls: dict[int, list[PastCall]] = {}
    for call in calls_in(log).values():
        if call.id != left_out:
            calls.setdefault(call.seq, []).append(call)
    last_text = ""
    for event in log:
        if (said := _said(event, last_text)) is not None:
            last_text = said.text
            yield event.at, said.model_copy(update={"text": secrets.mask(said.text)})
        for call in calls.get(event.seq, ()):
            yield event.at, Entry.of_call(call, secrets)


def _said(event: Event, last_text: str) -> Entry | None:
    match payload := event.payload:
        case MessageReceived():
            text = "\n".join([payload.text, *(f"[Attached: {e.name}]" for e in payload.files)])
            return Entry(role="task" if payload.author == "agent" else payload.author, text=text)
        case AgentReplied() if payload.text:
            return Entry(role="staff" if payload.by else "agent", text=payload.text)
        case TurnFinished() if payload.text not in ("", last_text):  # a workflow's answer
            return Entry(role="agent", text=payload.text)
    return None
