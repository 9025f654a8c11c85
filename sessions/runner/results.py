"""Gives calls their one result, or asks a person when a write's is not known."""

from collections import Counter
from typing import Any

from django.conf import settings

from agentconsole.sdk import jsontext, values
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.evidence import File
from agentconsole.sdk.plain import as_text
from sessions import files, ports
from sessions.events import CallFinished, CallReportedLate, FileRef, InterruptResolved
from sessions.log import Log
from sessions.models import StoredFile
from sessions.runner import preparing, wording
from sessions.runner.reports import Ended, Result
from sessions.state.calls import Call, Journal
from sessions.state.fold import State

_LATE_RESULT_CHARS = 2000


def finish(log: Log, state: State, call: Call, result: Result, *, ms: int | None = None) -> None:
    text, value, whole = _set_apart(log, call, result)
    if result.outcome not in ("ok", "simulated") and (done := _completed_writes(state, call)):
        text = wording.partly_done(text, done)
    if call.changes and (call.attempt or result.outcome in ("error", "simulated")):
        text = wording.modified(call, text)
    log.append(
        CallFinished(
            call_id=call.id,
            tool=call.name,
            kind=call.kind,
            effect=call.effect,
            outcome=result.outcome,
            result=text,
            value=value,
            whole=whole,
            ms=ms,
            comment=result.comment,
            rule=result.rule,
            causes=result.causes,
            interrupt_id=None if call.forked else call.interrupt_id,
            summary="" if call.effect == "read" else call.summary,
        )
    )


def doubt(log: Log, agent: Agent | None, call: Call, cause: str) -> None:
    tool = preparing.known_tool(agent, call) if call.kind == "tool" else None
    ports.gate().doubt(log, preparing.as_started(call, tool), cause)


def record_late(log: Log, state: State, ended: Ended) -> None:
    """Record a write that ended after its runner had given up on it. This needs no lease."""
    result = ended.ending
    if not ended.is_write or not isinstance(result, Result):
        return
    call = state.calls.get(ended.call_id)
    if call is None or call.attempt != ended.attempt or call.status == "settled":
        text = wording.shortened(result.text, _LATE_RESULT_CHARS)
        late = CallReportedLate(
            call_id=ended.call_id,
            tool=ended.name,
            kind="step" if ended.answer else "tool",
            outcome=result.outcome,
            result=text,
        )
        log.append(late)
        return
    if call.status == "asked" and call.interrupt_id:
        ports.gate().close(log, reason="Its result arrived late.", only=[call.interrupt_id])
    finish(log, state, call, result, ms=ended.ms)


def of_decision(call: Call, resolved: InterruptResolved) -> Result | None:
    """None for a request that was withdrawn."""
    comment = resolved.comment
    is_call = call.kind == "tool"
    match resolved.outcome:
        case "answered":
            return of_value(call, resolved.value)
        case "approved" if not is_call:
            return Result("ok", wording.TAKEN_OVER)
        case "rejected" if call.interrupt_kind == "unknown_outcome":
            return Result("error", wording.reported_failed(comment), comment=comment)
        case "rejected":
            text = wording.rejected(comment) if is_call else wording.declined(comment)
            return Result("rejected", text, comment=comment)
        case "expired":
            return Result("expired", wording.EXPIRED if is_call else wording.UNANSWERED)
        case _:
            return None


def of_value(call: Call, value: Any, *, rule: str | None = None) -> Result:
    """A result that came as JSON, from a person, a rule or another system."""
    text = "Done." if value is None and call.kind == "tool" else as_text(value)
    return Result("ok", text, values.encode(value) if call.parent else None, rule=rule)


def _set_apart(log: Log, call: Call, result: Result) -> tuple[str, Any, FileRef | None]:
    limit: int = settings.CONFIG.limits.result_chars
    text = wording.shortened(result.text, limit)
    if result.value is not None and len(stored := jsontext.dumps(result.value)) > limit:
        file = File(f"{call.id}.json", stored.encode(), "application/json")
        return text, None, files.store(log.session.id, file, StoredFile.Purpose.VALUE)
    if len(result.text) > limit:
        file = File(f"{call.id}.txt", result.text.encode(errors="backslashreplace"), "text/plain")
        return text, result.value, files.store(log.session.id, file, StoredFile.Purpose.RESULT)
    return text, result.value, None


def _completed_writes(state: State, call: Call) -> list[str]:
    names = Counter(
        entry.result.tool
        for entry in state.journals.get(call.id, Journal()).entries.values()
        if entry.result and entry.result.outcome == "ok" and entry.result.effect != "read"
    )
    return [name if count == 1 else f"{name} ({count} times)" for name, count in names.items()]
