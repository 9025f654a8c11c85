"""Puts a client's call in its session's log, unless it is a call that is already there."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import IntegrityError
from django.db.models import Q

from agentconsole.core import clock
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.schema_defaults import with_defaults
from agentconsole.sdk.tools import AnyTool
from interventions import session_customer
from interventions.gateway import callers
from interventions.gateway.callers import Caller
from interventions.gateway.models import GatewayCall
from sessions.log.append import Log, locked_log
from sessions.log.events import (
    AgentReplied,
    CallFinished,
    CallRequested,
    CallStarted,
    ProposedCall,
    call_id_at,
)
from sessions.log.reading import read_events


@dataclass(frozen=True)
class SentCall:
    caller: Caller
    tool: str
    args: JsonObject
    idempotency_key: Any = None

    def key(self, args: JsonObject) -> str:
        call = [self.tool, _with_whole_numbers(args), self.idempotency_key]
        return jsontext.digest([*self.caller.identity, *call])


def submit(sent: SentCall, tool: AnyTool) -> GatewayCall:
    """Return the earlier call that this one joins, or else a new one, which the runner takes."""
    keys = sent.key(sent.args), sent.key(with_defaults(sent.args, tool.arguments.schema))
    session_id = callers.session_for(sent.caller)
    try:
        with locked_log(session_id) as log:
            session_customer.keep(log, sent.caller.customer)
            return _join(sent, *keys) or _append(log, sent, tool, *keys)
    except IntegrityError:  # at midnight, the same call may have come first in the other session
        if earlier := _join(sent, *keys):
            return earlier
        raise


def join_without_tool(sent: SentCall) -> GatewayCall | None:
    """Return the earlier call that this one joins, though the gateway no longer has its tool."""
    if earlier := _join(sent, sent.key(sent.args)):
        with locked_log(earlier.session_id) as log:
            session_customer.keep(log, sent.caller.customer)
    return earlier


def _join(sent: SentCall, *keys: str) -> GatewayCall | None:
    """Return the call with one of these keys, if its result is also the answer to this one."""
    for earlier in GatewayCall.objects.filter(Q(key__in=keys) | Q(filled_key__in=keys)):
        if _still_answers(earlier, sent):
            return earlier
        GatewayCall.objects.filter(pk=earlier.pk).update(key=None, filled_key=None)
    return None


def _still_answers(earlier: GatewayCall, sent: SentCall) -> bool:
    seconds = sent.caller.gateway.join_seconds

    def is_recent(moment: datetime | None) -> bool:
        return moment is None or (clock.now() - moment) / timedelta(seconds=1) < seconds

    is_plain = earlier.effect in ("", "read") and not earlier.was_asked
    if earlier.answered_at is None:
        if is_plain and (earlier.effect or earlier.outcome):  # an old result could mislead
            return is_recent(earlier.finished_at) and not _is_outdated(earlier, earlier.created_at)
        return True
    # Sending a result does not prove that the client got it, so it is kept for a while longer.
    if is_plain or not (earlier.outcome in ("ok", "rejected") or _is_partly_done(earlier)):
        return False
    if sent.idempotency_key is not None:
        return True
    is_repeatable = earlier.effect in ("read", "idempotent")
    if is_repeatable and _is_outdated(earlier, earlier.answered_at):
        return False
    return is_recent(earlier.answered_at)


def _is_partly_done(call: GatewayCall) -> bool:
    """Return True if a write inside a finished call succeeded, or it started a sub-agent."""
    if call.effect != "write":
        return False
    read = partial(read_events, call.session_id, through=call.finished_seq)
    family, first_seq = {call.call_id}, 0
    for event in read(types=[CallRequested]):
        if isinstance(event.payload, CallRequested) and event.payload.parent_id in family:
            family.add(event.payload.call_id)
            first_seq = first_seq or event.seq
    for event in read(after=first_seq, types=[CallStarted, CallFinished]) if first_seq else ():
        match event.payload:
            case CallStarted(call_id=part, child=str()) if part in family:
                return True
            case CallFinished(call_id=part, outcome="ok", effect="write") if part in family:
                return True
    return False


def _is_outdated(call: GatewayCall, since: datetime) -> bool:
    """Return True if the conversation has asked for a change since then, and that has started."""
    later = GatewayCall.objects.filter(session_id=call.session_id, call_id__gt=call.call_id)
    return later.filter(created_at__gte=since, effect__in=("write", "idempotent")).exists()


def _append(log: Log, sent: SentCall, tool: AnyTool, key: str, filled_key: str) -> GatewayCall:
    call = ProposedCall(
        id=call_id_at(log.session.last_seq + 1),
        tool=sent.tool,
        arguments=jsontext.dumps_exactly(sent.args),
        secret=tool.secret,
    )
    log.append(AgentReplied(calls=(call,)))
    log.wake()
    return GatewayCall.objects.create(
        session=log.session, call_id=call.id, key=key, filled_key=filled_key
    )


def _with_whole_numbers(value: Any) -> Any:
    """Write 5.0 as 5, since a model or a client may spell one number in both ways."""
    if isinstance(value, dict):
        return {key: _with_whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
