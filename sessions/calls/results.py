"""A call's result, and the results that follow from a decision or a value."""

from dataclasses import dataclass
from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_text
from agentconsole.sdk.operations import Outcome
from agentconsole.sdk.replay import values
from sessions.calls import wording
from sessions.log.events import InterruptResolved
from sessions.ports import Denied
from sessions.state.calls import Call


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    text: str = ""
    value: Any = None
    comment: str = ""
    rule: str | None = None
    causes: tuple[int, ...] = ()
    content: JsonObject | None = None  # see `RichText.whole`


def of_decision(call: Call, resolved: InterruptResolved) -> Result | None:
    """Return the result of a call that a decision has ended, or None if it was withdrawn."""
    comment = resolved.comment
    is_call = call.kind == "tool"
    match resolved.outcome:
        case "answered":
            return of_value(call, resolved.value)
        case "approved" if not is_call:
            return Result("ok", wording.TAKEN_OVER)
        case "approved" if not call.has_turn:
            return Result("rejected", wording.HANDED_OVER, comment=comment)
        case "rejected" if call.interrupt_kind == "unknown_outcome":
            return Result("error", wording.reported_failed(comment), comment=comment)
        case "rejected":
            text = wording.rejected(comment) if is_call else wording.declined(comment)
            return Result("rejected", text, comment=comment)
        case "expired":
            return Result("expired", wording.EXPIRED if is_call else wording.UNANSWERED)
        case "cancelled" if resolved.given_back:
            # Code that waits for a cancelled call makes it again, whereas a rejection raises.
            outcome: Outcome = "rejected" if call.parent else "cancelled"
            return Result(outcome, wording.given_back(comment), comment=comment)
        case _:
            return None


def of_value(call: Call, value: Any, *, rule: str | None = None) -> Result:
    """Make a result from JSON that came from a person, a rule or another system."""
    text = text_of(value) if call.kind == "tool" else as_text(value)
    return Result("ok", text, values.encode(value) if call.parent else None, rule=rule)


def text_of(value: Any) -> str:
    """Write a tool's result, which came as JSON, for the model."""
    return "Done." if value is None else as_text(value)


def of_denial(denial: Denied) -> Result:
    return Result("denied", wording.denied(denial.reason), rule=denial.rule)
