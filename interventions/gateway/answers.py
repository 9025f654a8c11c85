"""What a client is told about its call, in the form of MCP's `CallToolResult`."""

import json
from enum import StrEnum

from agentconsole.core import clock
from agentconsole.core.fields import storable
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.content import text_block, with_texts
from interventions.gateway.models import GatewayCall
from interventions.quality.second_opinion import holding
from sessions import files
from sessions.log.events import CallFinished
from sessions.log.reading import read_events
from sessions.models import Session, Status
from sessions.state import checkpoint

NOTE_KEY = "agentconsole_note"


class CallStatus(StrEnum):
    """Why a call has no result yet."""

    WAITING = "waiting"
    UNKNOWN_OUTCOME = "unknown_outcome"
    HELD = "held"
    SECOND_OPINION = "second_opinion"
    RUNNING = "running"


PROGRESS = {
    CallStatus.WAITING: "This call is waiting for a person to decide.",
    CallStatus.UNKNOWN_OUTCOME: (
        "The outcome of this call is unknown: it was cut off, and may or may not have taken "
        "effect. It is waiting for a person to check."
    ),
    CallStatus.HELD: "This call is waiting, because its tool is paused or unavailable.",
    CallStatus.SECOND_OPINION: "This call is waiting for a second model to check it.",
    CallStatus.RUNNING: "This call is still running.",
}
_WHAT_TO_DO = (
    "It goes on without you, so do not try another way, and do not say that it is done or has "
    "failed. To get its result, send the same call with the same arguments later. That will not "
    "run it twice."
)
_REPEATED = "This is the result of the same call, which was made earlier. It did not run again."


def status_of(call: GatewayCall) -> CallStatus:
    session = Session.objects.only("last_seq", "held_for", "checkpoint").get(id=call.session_id)
    state = checkpoint.load(session)
    family = [state.calls[call.call_id]] if call.call_id in state.calls else []
    for each in family:
        family += state.children(each)
    if any(each.is_outcome_unknown for each in family):
        return CallStatus.UNKNOWN_OUTCOME
    children = [each.child for each in family if each.child]
    delegated = Session.objects.filter(id__in=children, status=Status.WAITING)
    if any(each.status == "asked" for each in family) or delegated.exists():
        return CallStatus.WAITING
    is_held = session.held_for and any(each.status == "pending" for each in family)
    if is_held and holding.is_waiting(session):
        return CallStatus.SECOND_OPINION
    return CallStatus.HELD if is_held else CallStatus.RUNNING


def unfinished(call: GatewayCall, status: CallStatus) -> JsonObject:
    """It is marked as an error, so that no program takes it for the tool's result."""
    return error(f"{PROGRESS[status]} {_WHAT_TO_DO}") | _meta(call, status.value)


def error(text: str) -> JsonObject:
    return {"content": [text_block(storable(text))], "isError": True}


def hand_out(call: GatewayCall, *, is_repeat: bool) -> JsonObject:
    """Return a finished call's result, and note that it has been sent."""
    assert call.finished_seq is not None
    (event,) = read_events(call.session_id, after=call.finished_seq - 1, limit=1)
    finished = event.payload
    assert isinstance(finished, CallFinished)
    result = with_texts(_whole_result(call, finished), _encodable)
    structured = result.get("structuredContent")
    if structured is not None and not isinstance(structured, dict):  # older clients need an object
        structured = result["structuredContent"] = {"result": structured}
    if note := storable(finished.note.strip()):
        result["content"].insert(0, text_block(note))
        if structured is not None:  # some clients show the model only this part
            structured[NOTE_KEY] = note
    if is_repeat:
        result["content"].append(text_block(_REPEATED))
    GatewayCall.objects.filter(pk=call.pk, answered_at=None).update(answered_at=clock.now())
    return result | {"isError": finished.outcome != "ok"} | _meta(call, finished.outcome)


def _whole_result(call: GatewayCall, finished: CallFinished) -> JsonObject:
    if finished.content:
        whole: JsonObject = json.loads(files.load_text(call.session_id, finished.content.key))
        return whole
    text = finished.tool_result
    if finished.whole and finished.outcome == "ok":
        text = files.load_text(call.session_id, finished.whole.key)
    return {"content": [text_block(text)]}


def _encodable(text: str) -> str:
    """Replace lone surrogates, which the SDK cannot send."""
    return text.encode(errors="replace").decode()


def _meta(call: GatewayCall, status: str) -> JsonObject:
    about = {"session": str(call.session_id), "id": call.call_id, "status": status}
    return {"_meta": {"agentconsole/call": about}}
