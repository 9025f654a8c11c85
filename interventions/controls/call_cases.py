"""Builds the case by which a live call is judged, with its records and its time."""

from dataclasses import replace
from datetime import datetime

from agentconsole.runtime.jsontext import JsonObject
from interventions import lookup, request_context
from interventions.controls import snapshot
from interventions.models import Action, Interrupt, Status
from interventions.policy.cases import Case
from sessions.log.append import Log
from sessions.models import CallRecord
from sessions.ports import Proposal


def of(log: Log, proposal: Proposal) -> Case:
    """A paused call is judged as of its start, since its own steps may change its records."""
    policy = snapshot.of(log).policy
    looks_back = proposal.is_resuming and (policy.reads_clock or policy.reads_records)
    started = _record_of(log, proposal.call_id) if looks_back else None

    def load_records() -> JsonObject:
        log.flush()
        through = started.started_seq if started else None
        return request_context.records_for(log.session, proposal, through)

    case = replace(Case.of_call(log.session, proposal), load_records=load_records)
    return replace(case, at=started.started_at) if started and started.started_at else case


def as_judged_before(log: Log, call_id: str, case: Case) -> list[Case]:
    """Return the case at each earlier time at which it was judged, if any rule reads the clock."""
    if not snapshot.of(log).policy.reads_clock:
        return []
    requests = lookup.requests_to_run(log, call_id)
    times = [_judged_at(each) for each in requests if each.status == Status.APPROVED]
    if record := _record_of(log, call_id):
        times.append(record.created_at)
    return [replace(case, at=at, load_records=lambda: case.records) for at in times]


def _judged_at(request: Interrupt) -> datetime:
    """Each modification has the policy judge the request again."""
    changes = request.decisions.filter(action=Action.MODIFY)
    last = changes.last() if request.revision > 1 else None
    return last.at if last else request.opened_at


def _record_of(log: Log, call_id: str) -> CallRecord | None:
    return CallRecord.objects.filter(session=log.session, call_id=call_id).first()
