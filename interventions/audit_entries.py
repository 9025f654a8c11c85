"""Writes the queue's entries in the audit chain.

The chain's lock is the last that a transaction takes. State that sessions share (rule limits,
loads, storms, breakers) also changes under it, so no further lock can be taken out of order.
"""

from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.audit import chain
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.context import telling
from interventions.context.call_context import CallContext, Check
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


def as_seen(interrupt: Interrupt, context: CallContext, checks: list[Check]) -> JsonObject:
    """Return what the panel showed beside the call, for the audit entry of a decision."""
    record = context.changed_record
    meanings = {each.id: telling.as_text(each.telling) for each in context.records.values()}
    metadata = masking.mask_in_value(
        interrupt.session.metadata, interrupt.args or {}, interrupt.secret
    )
    seen = {
        "checks": [{"code": each.code, "text": each.text} for each in checks],
        "records": record and {context.changed: record.fields},
        "record_from": record and record.origin.model_dump(),
        "ids": {key: text for key, text in (meanings | context.labels).items() if text},
        "evidence": [each.model_dump(exclude_defaults=True) for each in interrupt.exhibits],
        "metadata": metadata,
    }
    return as_shown(interrupt) | {name: each for name, each in seen.items() if each}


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
        "model": interrupt.model,
        "rules": list(terms.rules) or ([interrupt.rule] if interrupt.rule else None),
        "policy_version": interrupt.policy_version,
        "approvals_needed": terms.approvals,
    }
