"""Opens a request: its row, its event, its audit entry and its place in the queue."""

from datetime import datetime, timedelta
from typing import Any

from agentconsole.core import clock
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.schema_walker import Schema
from interventions import announcements, audit_entries, request_context
from interventions.controls import budgets, snapshot, verdict_entries
from interventions.models import PRIORITIES, Interrupt, Kind
from interventions.models.interrupts import without_deadline
from interventions.policy.terms import Terms
from interventions.requests import unread
from interventions.routing import router
from interventions.storms import detection
from sessions.log.append import Log
from sessions.log.events import InterruptOpened
from sessions.ports import Asked, Proposal, Question

_MAX_SEARCHED = 2000


def open_request(log: Log, kind: Kind, terms: Terms, *, seq: int = 0, **about: Any) -> Asked:
    """Open a request. `seq` is that of the event that proposed its call."""
    interrupt = _new(log, kind, terms, about)
    columns = request_context.columns(log, interrupt) | unread.columns(log, interrupt, seq)
    for name, value in columns.items():
        setattr(interrupt, name, value)
    interrupt.opened_seq = log.append(_opened(interrupt)).seq
    interrupt.save(force_insert=True)
    details = audit_entries.as_shown(interrupt)
    if interrupt.is_judged_by_rules:
        details |= verdict_entries.shadow_details(log, interrupt.call_id, interrupt.case)
    details["budgets"] = budgets.of_approval(log, interrupt)
    audit_entries.record("interrupt.opened", interrupt, by=interrupt.agent, **details)
    if not interrupt.is_returned_conversation:  # each needs a person of its own, not a batch
        detection.observe(interrupt)
    announcements.request_changed(interrupt)
    router.route_new(interrupt)
    return Asked(str(interrupt.id))


def about_call(proposal: Proposal) -> JsonObject:
    return about_revision(proposal) | {
        "seq": proposal.seq,
        "call_id": proposal.call_id,
        "tool": proposal.tool,
        "effect": proposal.effect,
        "ref": proposal.ref,
        "tool_version": proposal.tool_version,
        "model": proposal.model,
        "schema": proposal.schema,
        "proposed_args": proposal.args,
        "locked": list(proposal.locked),
        "secret": list(proposal.secret),
        "modifiable": proposal.modifiable and _has_something_to_modify(proposal),
    }


def about_revision(proposal: Proposal) -> JsonObject:
    """Return the columns of a request that change when its arguments do."""
    return {
        "args": proposal.args,
        "summary": proposal.summary,
        "facts": proposal.facts,
        "facts_stale": proposal.facts_stale,
        "preview": proposal.preview,
        "looked_up_at": proposal.looked_up_at,
        "evidence": [each.model_dump() for each in proposal.evidence],
        "stored_context": request_context.from_hooks(proposal),
    }


def about_question(question: Question) -> JsonObject:
    return {
        "call_id": question.call_id,
        "summary": question.reason,
        "schema": question.schema,
        "default": question.default,
        "evidence": [each.model_dump() for each in question.evidence],
    }


def why_it_stopped(terms: Terms) -> JsonObject:
    return {"code": terms.code, "reason": terms.reason, "rule": terms.rule or ""}


def timing(terms: Terms, opened_at: datetime) -> JsonObject:
    """Return the columns for the deadline, which counts from now, and for the queue's order."""
    due = clock.now() + timedelta(seconds=terms.deadline) if terms.deadline else None
    return {"deadline_at": due, "order_at": due or without_deadline(opened_at)}


def search_text(interrupt: Interrupt) -> str:
    """Return the text by which a request is searched, case-folded.

    SQLite's own search ignores the case of ASCII letters only.
    """
    parts = [
        str(interrupt.id),
        interrupt.customer_id,
        interrupt.customer_name,
        interrupt.agent,
        interrupt.tool,
        interrupt.code,
        interrupt.summary[:_MAX_SEARCHED],
        jsontext.dumps(list((interrupt.shown_args or {}).values()))[:_MAX_SEARCHED],
    ]
    return " ".join(parts).casefold()


def _has_something_to_modify(proposal: Proposal) -> bool:
    """Return True if some argument is neither locked nor secret.

    The schema counts too, since a call that has no arguments may still accept some.
    """
    schema = Schema.of(proposal.schema)
    if names := {*proposal.args, *schema.names}:
        return bool(names - {*proposal.locked, *proposal.secret})
    return schema.takes_other_names


def _new(log: Log, kind: Kind, terms: Terms, about: JsonObject) -> Interrupt:
    session, now = log.session, clock.now()
    interrupt = Interrupt(
        session=session,
        kind=kind,
        opened_at=now,
        agent=session.agent,
        customer_id=session.customer_id,
        customer_name=session.customer_name,
        policy_version=snapshot.of(log).policy.version,
        stored_terms=terms.model_dump(mode="json"),
        rank=PRIORITIES.index(terms.priority),
        **why_it_stopped(terms),
        **timing(terms, now),
        **about,
    )
    interrupt.search_text = search_text(interrupt)
    return interrupt


def _opened(interrupt: Interrupt) -> InterruptOpened:
    return InterruptOpened.model_validate(
        {
            "interrupt_id": str(interrupt.id),
            "kind": str(interrupt.kind),
            "code": interrupt.code,
            "reason": interrupt.reason,
            "priority": interrupt.priority,
            "summary": interrupt.summary,
            "call_id": interrupt.call_id or None,
            "tool": interrupt.tool or None,
            "args": interrupt.args,
            "secret": interrupt.secret,
            "tool_version": interrupt.tool_version,
            "rule": interrupt.rule or None,
        }
    )
