"""Describes an operation of user code for the log, and its stored result for that code."""

from uuid import UUID

from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext, masking
from agentconsole.sdk import tools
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
from sessions import files
from sessions.files import StoredEvidence
from sessions.log.events import CallFinished, CallRequested
from sessions.state.matching import Signature


def describe(slot: Slot, operation: Operation, evidence: tuple[StoredEvidence, ...]) -> Signature:
    """Build the signature by which an operation is matched with earlier runs.

    The fingerprint covers everything that a person's earlier answer may have depended on.
    """
    details: dict[str, object]
    may_write, summary, fingerprint_in_0_1 = False, slot.name, None
    match operation:
        case Ask():
            shown = [each.model_dump() for each in evidence]
            basis = [operation.reason, operation.code, operation.schema, operation.default, shown]
            details = {"kind": "ask", "fingerprint": operation.identity or jsontext.digest(basis)}
        case HandOver():
            details = {"kind": "hand_over"}
        case Step():
            details = {"kind": "step", "effect": operation.effect, "captured": operation.captured}
            may_write = operation.effect != "read"
        case CallTool(tool=tool, args=args):
            details = {
                "kind": "tool",
                "fingerprint": jsontext.digest(args),
                "captured": tools.captured_by(tool),
                "ref": tools.locator(tool),
                "args": args,
                "secret": tool.secret,
            }
            may_write = tool.effect != "read"
            shown_args = jsontext.dumps(masking.mask_arguments(args, tool.secret))
            summary = f"{tool.name} {shortened(shown_args, 300)}"
            fingerprint_in_0_1 = jsontext.digest(operation.args_in_0_1)
        case RunAgent():
            details = {"kind": "agent", "fingerprint": jsontext.digest(operation.message)}
            may_write = True
        case Receive():
            details = {"kind": "receive"}
    place = {"parent_id": slot.scope, "name": slot.name, "branch": slot.branch, "captured": ""}
    request = CallRequested.model_validate({"call_id": "", **place, **details})
    return Signature(request, may_write, summary, fingerprint_in_0_1)


def as_done(session_id: UUID, finished: CallFinished, order: int) -> Done:
    """Turn a stored result into what user code gets. A large value is read from the database."""
    value = finished.value
    if finished.whole and finished.whole.media_type == "application/json":
        value = files.load_value(session_id, finished.whole.key)
    return Done(finished.outcome, value, finished.result, finished.comment, order)
