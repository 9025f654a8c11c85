"""Describes a past call as a request, so that the panel can show it as it stood when it started."""

from agentconsole.runtime.jsontext import JsonObject
from interventions import request_context
from interventions.models import Interrupt
from interventions.quality.models import SpotCheck
from sessions.log.append import Log
from sessions.models import CallRecord
from sessions.ports import Proposal


def columns(log: Log, call: CallRecord, proposal: Proposal) -> JsonObject:
    """Return what a reviewer would be shown now, beside a call that nobody was asked about."""
    request = Interrupt.from_record(call)
    request.session, request.ref = log.session, proposal.ref
    request.stored_context = request_context.from_hooks(proposal)
    return {
        "preview": proposal.preview,
        "evidence": [each.model_dump(mode="json") for each in proposal.evidence],
        "stored_context": request_context.columns(log, request)["stored_context"],
    }


def request_for(check: SpotCheck) -> Interrupt:
    """Return the call as a closed request that ends just before the call's start. Never save it."""
    call, before = check.call, check.started_seq - 1
    if check.interrupt_id:
        request = call.session.interrupts.get(id=check.interrupt_id)
    else:
        request = Interrupt.from_record(call)
        request.opened_seq, request.opened_at = before, check.started_at
        for name, value in check.shown.items():
            setattr(request, name, value)
    request.resolved_seq, request.resolved_at, request.call_outcome = before, check.started_at, ""
    return request
