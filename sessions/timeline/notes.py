"""Turns the events that need only one sentence into notes on the timeline."""

from agentconsole.runtime import jsontext
from sessions.log import events
from sessions.log.events import Event
from sessions.timeline.calls import SHOWN_RESULT_CHARS
from sessions.timeline.items import Note
from sessions.timeline.looks import Look


def note_for(event: Event) -> Note | None:
    def note(text: str, icon: str, tone: str = "", *, by: str = "", detail: str = "") -> Note:
        if len(detail) > SHOWN_RESULT_CHARS:
            left_out = len(detail) - SHOWN_RESULT_CHARS
            detail = f"{detail[:SHOWN_RESULT_CHARS]}… and {left_out:,} more characters"
        return Note(event.seq, event.at, Look(text, icon, tone), by, detail)

    match payload := event.payload:
        case events.ModelFailed():
            text = f"{payload.model or 'The model'} gave no reply.{_next_try(payload.retry_in)}"
            return note(text, "alert", "warn", detail=payload.error)
        case events.SessionHeld():
            return note("The turn is on hold.", "pause", "warn", detail=payload.reason)
        case events.TurnRetried():
            return note("retried the turn from its last step.", "reassign", by=payload.by)
        case events.StopRequested(reason="cancelled") if payload.by:
            return note("asked the agent to stop.", "stop", by=payload.by)
        case events.ConversationTakenOver() if payload.assigned_by:
            text = f"gave the conversation to {payload.by}."
            return note(text, "team", "accent", by=payload.assigned_by)
        case events.ConversationTakenOver():
            return note("took over the conversation.", "team", "accent", by=payload.by)
        case events.ConversationHandedBack():
            text = "handed the conversation back to the agent."
            return note(text, "reassign", "accent", by=payload.by, detail=payload.note)
        case events.CallbackReceived():
            text = f"{'sent' if payload.by else 'Received'} the callback “{payload.name}”."
            value = "" if payload.value is None else jsontext.dumps(payload.value)
            return note(text, "inbox", by=payload.by, detail=value)
        case events.CallReportedLate():
            ended = "succeeded" if payload.outcome == "ok" else f"ended ({payload.outcome})"
            text = f"An earlier attempt at {payload.tool} {ended} after the call was settled."
            return note(text, "alert", "warn", detail=payload.result)
        case events.InterruptResolved():
            text = f"An earlier request ended as {payload.outcome}"
            text += f", decided by {payload.by}." if payload.by else "."
            return note(text, "clock", detail=payload.comment)
        case _:
            sentence = payload.describe()
            return note(sentence, "audit") if sentence else None


def _next_try(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return " Trying again." if seconds < 1 else f" Trying again in {seconds:.0f} s."
