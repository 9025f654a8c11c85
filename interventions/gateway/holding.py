"""Keeps a client's request open until its call has a result, or the time to hold it is over."""

import asyncio
from collections.abc import Awaitable, Callable

from agentconsole.core.db.database import OUTAGES, query
from agentconsole.core.realtime import subscribe
from agentconsole.runtime.jsontext import JsonObject
from interventions.gateway import answers, callers
from interventions.gateway.answers import CallStatus
from interventions.gateway.callers import Caller
from interventions.gateway.models import GatewayCall
from sessions.log import frames

_LOOK_SECONDS = 2
_MIN_RUNNING_SECONDS = 20  # a short hold is meant for people, and should not cut off a read

_is_stopping = False


def release_all() -> None:
    """Answer the held calls soon, since this process is about to end."""
    global _is_stopping
    _is_stopping = True


async def hold(
    caller: Caller, call: GatewayCall, report: Callable[[str], Awaitable[None]]
) -> JsonObject:
    """Return the call's result, or say why it has none yet. `report` is told of the progress."""
    now, is_repeat = asyncio.get_running_loop().time, call.answered_at is not None
    began, status = now(), CallStatus.RUNNING
    with subscribe.listen(frames.group(call.session_id)) as listener:
        while True:
            try:
                found = await query(_look, caller, call, is_repeat)
            except OUTAGES:
                found = status
            if not isinstance(found, CallStatus):
                return found
            status, seconds = found, caller.gateway.hold_seconds
            if status in (CallStatus.RUNNING, CallStatus.SECOND_OPINION):
                seconds = max(seconds, _MIN_RUNNING_SECONDS)
            left = began + seconds - now()
            if left <= 0 or _is_stopping:
                return answers.unfinished(call, status)
            if status != CallStatus.RUNNING or now() - began >= _LOOK_SECONDS:
                await report(answers.PROGRESS[status])
            await _news_of(call, listener, min(left, _LOOK_SECONDS))


def _look(caller: Caller, call: GatewayCall, is_repeat: bool) -> JsonObject | CallStatus:
    callers.admitted_service(caller.token, caller.gateway.name)  # it may have been revoked
    current = GatewayCall.objects.filter(pk=call.pk).first()
    if current is None:
        return answers.error("This call's session has been erased.")
    if current.finished_seq is None:
        return answers.status_of(current)
    return answers.hand_out(current, is_repeat=is_repeat)


async def _news_of(call: GatewayCall, listener: subscribe.Listener, seconds: float) -> None:
    """Wait for an event that names the call. The session may be busy with many others."""
    now = asyncio.get_running_loop().time
    until = now() + seconds
    while (left := until - now()) > 0 and (messages := await listener.take(left)):
        if any(call.call_id in text for each in messages for _, text in each.get("frames", ())):
            return
