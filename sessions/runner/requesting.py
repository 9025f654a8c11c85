"""Describes an operation of user code for the log, and its stored result for that code."""

from uuid import UUID

from agentconsole.sdk import jsontext
from agentconsole.sdk.operations import (
    Ask,
    CallTool,
    Done,
    HandOver,
    Operation,
    Receive,
    RunAgent,
    Slot,
    Step,
)
from agentconsole.sdk.tools import defined_tool
from sessions import files
from sessions.events import CallFinished, CallRequested
from sessions.files import Exhibit


def describe(slot: Slot, operation: Operation, evidence: tuple[Exhibit, ...]) -> CallRequested:
    """The fingerprint covers all that a person's earlier answer may have rested on."""
    details: dict[str, object]
    match operation:
        case Ask():
            shown = [each.model_dump() for each in evidence]
            basis = [operation.reason, operation.code, operation.schema, operation.default, shown]
            details = {"kind": "ask", "fingerprint": jsontext.digest(basis)}
        case HandOver():
            details = {"kind": "hand_over"}
        case Step():
            details = {"kind": "step", "effect": operation.effect}
        case CallTool():
            tool = defined_tool(operation.ref)
            details = {
                "kind": "tool",
                "fingerprint": jsontext.digest(operation.args),
                "ref": operation.ref,
                "args": operation.args,
                "secret": tool.secret if tool else (),
            }
        case RunAgent():
            details = {"kind": "agent", "fingerprint": jsontext.digest(operation.message)}
        case Receive():
            details = {"kind": "receive"}
    place = {"parent_id": slot.scope, "name": slot.name, "occurrence": slot.occurrence}
    return CallRequested.model_validate({"call_id": "", **place, **details})


def as_done(session_id: UUID, finished: CallFinished) -> Done:
    """Reads the database if the value was stored apart."""
    value = finished.value
    if finished.whole and finished.whole.media_type == "application/json":
        value = files.load_value(session_id, finished.whole.key)
    return Done(finished.outcome, value, finished.result, finished.comment)
