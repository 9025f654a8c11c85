"""Starts and finishes calls. The runner and outside agents both go through these functions.

Each takes the session's locked log, so the event and the call's record change together.
"""

from collections import Counter
from typing import Any

from django.conf import settings

from agentconsole.runtime import jsontext
from agentconsole.sdk.evidence import File
from agentconsole.sdk.tools import plain_headline
from sessions import files, ports
from sessions.calls import records, wording
from sessions.calls.results import Result
from sessions.log.append import Log
from sessions.log.events import (
    CallFinished,
    CallKind,
    CallReportedLate,
    CallStarted,
    FileRef,
    ProposedCall,
)
from sessions.models import Mode, StoredFile
from sessions.ports import Allowed, Asked, Proposal
from sessions.state.calls import Call, Journal
from sessions.state.fold import State

_LATE_RESULT_CHARS = 2000


def start(
    log: Log, call: Call, proposal: Proposal, allowed: Allowed, *, can_pause: bool = False
) -> None:
    """Record that the gate has allowed a tool call. The tool may run once this has committed."""
    # A plain read's arguments are already in the model's reply, so they are not stored again.
    is_plain = proposal.effect == "read" and not (can_pause or proposal.secret or call.interrupt_id)
    has_headline = proposal.summary != plain_headline(proposal.tool)
    if proposal.effect != "read" and not proposal.is_resuming:
        records.note_start(log, call, proposal, allowed.rule)
        for listener in () if call.attempt else ports.write_listeners:
            listener(log, proposal, allowed)
    log.append(
        CallStarted(
            call_id=call.id,
            effect=proposal.effect,
            args=None if is_plain else proposal.args,
            secret=proposal.secret,
            summary=proposal.summary if has_headline or not is_plain else "",
            tool_version="" if is_plain else proposal.tool_version,
            rule=allowed.rule,
            facts=jsontext.dumps_exactly(proposal.facts) if can_pause else None,
        )
    )


def finish(
    log: Log, state: State, call: Call, result: Result, *, ms: int | None = None
) -> CallFinished:
    """Give a call its one result."""
    text, value, whole = _store_if_large(log, call.id, result)
    if result.outcome not in ("ok", "simulated") and (done := _completed_writes(state, call)):
        text = wording.partly_done(text, done)
    tells_of_changes = call.changes and (call.attempt or result.outcome in ("error", "simulated"))
    note = wording.modified(call) if tells_of_changes else ""
    finished = CallFinished(
        call_id=call.id,
        tool=call.name,
        kind=call.kind,
        effect=call.effect,
        outcome=result.outcome,
        result=note + text,
        note=note,
        value=value,
        whole=whole,
        content=_store_content(log, call.id, result),
        ms=ms,
        comment=result.comment,
        rule=result.rule,
        causes=result.causes,
        interrupt_id=None if call.forked else call.interrupt_id,
        summary="" if call.effect == "read" else call.summary,
    )
    records.note_outcome(log, call, result.outcome)
    if call.kind == "tool" and _changed_nothing(state, call, result):
        ports.gate().release(log, call.id)
    log.append(finished)
    if call.attempt and log.session.mode != Mode.REHEARSAL and state.awaits_approval:
        ports.gate().refresh(log)
    return finished


def record_sent_result(
    log: Log, call: ProposedCall, result: Result, *, precedes: str | None
) -> None:
    """Finish a call that an outside agent made without asking."""
    text, _, whole = _store_if_large(log, call.id, result)
    log.append(
        CallFinished(
            call_id=call.id,
            tool=call.tool,
            outcome=result.outcome,
            result=text,
            whole=whole,
            was_sent=True,
            precedes=precedes,
        )
    )


def open_unknown_outcome(log: Log, call: Call, proposal: Proposal, cause: str) -> Asked:
    """Ask a person whether a write took effect."""
    records.note_outcome(log, call, "unknown")
    return ports.gate().ask_about_outcome(log, proposal, cause)


def take_late_result(
    log: Log,
    state: State,
    call_id: str,
    attempt: int,
    result: Result,
    *,
    tool: str,
    kind: CallKind = "tool",
    ms: int | None = None,
) -> CallFinished | None:
    """Record the result of a write that may have been given up on. This needs no lease.

    It finishes the call, unless a person has settled the call or it has been started again. In
    those cases the result is only logged. `attempt` is the `seq` of the start that the result
    belongs to.
    """
    call = state.calls.get(call_id)
    if call is None or call.attempt != attempt or call.status == "settled":
        text = wording.shortened(result.text, _LATE_RESULT_CHARS)
        log.append(
            CallReportedLate(
                call_id=call_id, tool=tool, kind=kind, outcome=result.outcome, result=text
            )
        )
        return None
    if call.status == "asked" and call.interrupt_id:
        ports.gate().close(log, reason="Its result arrived late.", only=[call.interrupt_id])
    return finish(log, state, call, result, ms=ms)


def _changed_nothing(state: State, call: Call, result: Result) -> bool:
    """Return True if a call never started, or refused with a `ToolError` before any write.

    After an unknown outcome nothing is sure, since that attempt may yet take effect.
    """
    if call.had_unknown_outcome or state.journals.get(call.id, Journal()).has_written:
        return False
    if any(each.attempt and each.effect != "read" for each in state.children(call)):
        return False
    return not call.attempt or result.outcome == "error"


def _store_if_large(log: Log, call_id: str, result: Result) -> tuple[str, Any, FileRef | None]:
    limit: int = settings.CONFIG.limits.result_chars
    text = wording.shortened(result.text, limit)
    if result.value is not None and len(stored := jsontext.dumps(result.value)) > limit:
        file = File(f"{call_id}.json", stored.encode(), "application/json")
        return text, None, files.store(log.session.id, file, StoredFile.Purpose.VALUE)
    if len(result.text) > limit:
        file = File(f"{call_id}.txt", result.text.encode(errors="backslashreplace"), "text/plain")
        return text, result.value, files.store(log.session.id, file, StoredFile.Purpose.RESULT)
    return text, result.value, None


def _store_content(log: Log, call_id: str, result: Result) -> FileRef | None:
    if result.content is None:
        return None
    file = File(f"{call_id}.json", jsontext.dumps(result.content).encode(), "application/json")
    return files.store(log.session.id, file, StoredFile.Purpose.VALUE)


def _completed_writes(state: State, call: Call) -> list[str]:
    names = Counter(
        entry.result.tool
        for entry in state.journals.get(call.id, Journal()).entries.values()
        if entry.result and entry.result.outcome == "ok" and entry.result.effect != "read"
    )
    return [name if count == 1 else f"{name} ({count} times)" for name, count in names.items()]
