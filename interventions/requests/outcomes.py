"""Audits how each write ended, and tells its approvers when it did not succeed."""

from collections.abc import Sequence
from typing import NamedTuple

from agentconsole.accounts.models import Person
from agentconsole.core.display.text import shortened
from agentconsole.runtime import masking
from agentconsole.sdk.tools import plain_headline
from interventions import announcements, audit_entries, lookup
from interventions.models import Interrupt, Kind, Notice, Status
from interventions.notices import mailbox
from sessions.log.append import Log
from sessions.log.events import CallFinished, CallReportedLate, CallRequested, Event
from sessions.log.reading import read_events
from sessions.ports import Proposal

_MAX_QUOTED = 500
_NEVER_ALLOWED = ("rejected", "denied", "expired", "invalid")
_WORDS = {"ok": "succeeded", "unknown": "unknown", "cancelled": "cancelled"}
_HEADLINES = {
    "unknown": "It is not known whether a call that you approved took effect",
    "cancelled": "A call that you approved was cancelled",
    "denied": "A call that you approved was denied by a newer rule",
}


class _CallResult(NamedTuple):
    call_id: str
    tool: str
    outcome: str
    result: str
    headline: str = ""

    @classmethod
    def of(cls, call: CallFinished) -> "_CallResult":
        return cls(call.call_id, call.tool, call.outcome, call.result, call.summary)


def listen(log: Log, events: Sequence[Event]) -> None:
    for event in events:
        match payload := event.payload:
            case CallFinished(kind="tool" | "step") if payload.interrupt_id:
                _finish_asked(log, payload)
            case CallFinished(kind="tool", effect="write" | "idempotent", ms=int()):
                _record(log, _CallResult.of(payload), None)
            case CallReportedLate():
                approval = next(reversed(approvals_of(log, payload.call_id)), None)
                call_result = _CallResult(
                    payload.call_id, payload.tool, payload.outcome, payload.result
                )
                _record(log, call_result, approval, action="call.reported_late")


def record_unknown(log: Log, proposal: Proposal, cause: str) -> None:
    approval = next(reversed(approvals_of(log, proposal.call_id)), None)
    call_result = _CallResult(proposal.call_id, proposal.tool, "unknown", cause, proposal.summary)
    _record(log, call_result, approval)
    if approval:
        _notify_approvers(approval, "unknown", cause)
    elif around := approvals_around(log, proposal):
        _notify_approvers(around[-1], "unknown", f"In its step “{proposal.tool}”: {cause}")


def approvals_of(log: Log, call_id: str) -> list[Interrupt]:
    """Return a call's approved requests, oldest first.

    There are several if the call was asked about again, or approved to run again.
    """
    return [each for each in lookup.requests_to_run(log, call_id) if each.status == Status.APPROVED]


def approvals_around(log: Log, step: Proposal) -> list[Interrupt]:
    """Return the approvals of the nearest enclosing call that has any.

    No rule judges a step, so it runs on those approvals.
    """
    if step.tool_version:  # a tool, which was judged on its own
        return []
    requested = (event.payload for event in read_events(log.session.id, types=[CallRequested]))
    parents = {e.call_id: e.parent_id for e in requested if isinstance(e, CallRequested)}
    call_id = step.call_id
    while call_id := parents.get(call_id, ""):
        if approvals := approvals_of(log, call_id):
            return approvals
    return []


def _finish_asked(log: Log, call: CallFinished) -> None:
    requests = lookup.requests_to_run(log, call.call_id)
    approval = next((each for each in reversed(requests) if each.status == Status.APPROVED), None)
    is_outcome_unknown = any(each.kind == Kind.UNKNOWN_OUTCOME for each in requests)
    if approval:
        _notify_approvers(approval, call.outcome, call.result)
    if approval or is_outcome_unknown or (call.effect != "read" and call.ms is not None):
        _record(log, _CallResult.of(call), approval)


def _record(
    log: Log, call_result: _CallResult, approval: Interrupt | None, *, action: str = "call.executed"
) -> None:
    call_id, tool, outcome, result, headline = call_result
    word = _WORDS.get(outcome, "failed")
    if approval is None:
        subject = headline or plain_headline(tool)
        quoted = result[:_MAX_QUOTED]
        audit_entries.record_call(
            action, log.session, tool, subject, call_id=call_id, outcome=word, result=quoted
        )
        return
    audit_entries.record(
        action,
        approval,
        by=None,
        call_id=call_id,
        outcome=word,
        result=_quoted(approval, result),
        proposed_args=approval.shown_proposed_args,
        executed_args=None if outcome in _NEVER_ALLOWED else approval.shown_args,
    )


def _notify_approvers(approval: Interrupt, outcome: str, result: str) -> None:
    approval.change(call_outcome=outcome)
    announcements.changed("notes", approval.id)
    if outcome != "ok" and approval.approvers:
        mailbox.tell(
            Person.objects.filter(user__username__in=approval.approvers, user__is_active=True),
            Notice.Kind.CALL_FAILED,
            approval,
            _HEADLINES.get(outcome, "A call that you approved failed"),
            f"{approval.summary}: {_quoted(approval, result)}",
        )


def _quoted(approval: Interrupt, result: str) -> str:
    scrubbed = masking.mask_in_text(result, approval.args or {}, approval.secret)
    return shortened(scrubbed, _MAX_QUOTED)
