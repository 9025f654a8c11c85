"""Writes the queue's entries in the audit chain.

The chain's lock is the last that a transaction takes. State that sessions share (rule limits,
loads, storms, breakers) also changes under it, so no further lock can be taken out of order.
"""

from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.audit import chain
from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from sessions.models import Session


def record(action: str, interrupt: Interrupt, *, by: Person | str | None, **details: Any) -> None:
    about = {"interrupt_id": str(interrupt.id), "kind": interrupt.kind, "code": interrupt.code}
    record_call(
        action, interrupt.session, interrupt.tool, interrupt.summary, by=by, **about | details
    )


def record_call(
    action: str,
    session: Session,
    tool: str,
    subject: str,
    *,
    by: Person | str | None = None,
    **details: Any,
) -> None:
    details["customer_name"] = session.customer_name
    known = {key: value for key, value in details.items() if value is not None and value != ""}
    chain.record(
        action,
        by=by,
        subject=subject,
        session_id=session.id,
        agent=session.agent,
        tool=tool,
        customer_id=session.customer_id,
        details={"seq": session.last_seq} | known,
    )


def as_shown(interrupt: Interrupt) -> JsonObject:
    """Return the request as the reviewer saw it, with the rules that applied."""
    terms = interrupt.terms
    return {
        "call_id": interrupt.call_id,
        "reason": interrupt.reason,
        "revision": interrupt.revision,
        "proposed_args": interrupt.shown_proposed_args,
        "facts": interrupt.shown_facts or None,
        "facts_stale": interrupt.facts_stale or None,
        "preview": interrupt.preview,
        "looked_up_at": interrupt.looked_up_at and interrupt.looked_up_at.isoformat(),
        "model": interrupt.model,
        "rules": list(terms.rules) or ([interrupt.rule] if interrupt.rule else None),
        "policy_version": interrupt.policy_version,
        "approvals_needed": terms.approvals,
    }
