"""Keeps a row for each tool call that changes something, so that calls can be queried."""

from typing import Any

from agentconsole.core import clock
from agentconsole.core.db import sql
from sessions.log.append import Log
from sessions.models import CallRecord, Mode
from sessions.ports import Allowed, Denied, Held, Proposal
from sessions.state.calls import Call


def note_verdict(log: Log, proposal: Proposal, verdict: Allowed | Denied | Held) -> CallRecord:
    """Store a rule's verdict on an outside call, whose agent will ask about it by the row's id.

    A call that is held for a second opinion has no rule until one lets it start.
    """
    return CallRecord.objects.create(
        **_columns(log, proposal, None if isinstance(verdict, Held) else verdict.rule),
        is_verdict=True,
        schema=proposal.schema,
        locked=list(proposal.locked),
        modifiable=proposal.modifiable,
        denial=verdict.reason if isinstance(verdict, Denied) else "",
    )


def note_start(log: Log, call: Call, proposal: Proposal, rule: str | None) -> None:
    """Store the call as it runs. A later attempt updates the row of the first."""
    started = {
        "args": proposal.args,
        "summary": proposal.summary,
        "interrupt_id": call.approved_in,
        "started_at": clock.now(),
        "started_seq": log.session.last_seq + 1,
        "outcome": "",
    }
    if rule and not call.attempt:
        started["rule"] = rule
    may_exist = call.attempt or log.session.mode == Mode.OUTSIDE
    if not (may_exist and _update(log, call, started)):
        sql.insert(CallRecord, [CallRecord(**_columns(log, proposal, rule) | started)])


def note_outcome(log: Log, call: Call, outcome: str) -> None:
    has_row = (call.attempt and call.effect != "read") or log.session.mode == Mode.OUTSIDE
    if call.kind == "tool" and has_row:
        _update(log, call, {"outcome": outcome})


def _update(log: Log, call: Call, changes: dict[str, Any]) -> int:
    where = "session_id = %s AND call_id = %s"
    return sql.update(CallRecord, changes, where, log.session.id, call.id)


def _columns(log: Log, proposal: Proposal, rule: str | None) -> dict[str, Any]:
    session = log.session
    return {
        "session": session,
        "call_id": proposal.call_id,
        "agent": session.agent,
        "customer_id": session.customer_id,
        "tool": proposal.tool,
        "effect": proposal.effect,
        "summary": proposal.summary,
        "args": proposal.args,
        "secret": list(proposal.secret),
        "facts": proposal.facts,
        "rule": rule or "",
    }
