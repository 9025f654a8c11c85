"""Keeps each gateway call's row in step with the log, in the transaction of the append."""

from collections.abc import Sequence

from interventions.gateway.models import GatewayCall
from sessions import ports
from sessions.log import events
from sessions.log.append import Log
from sessions.models import Mode


def connect() -> None:
    ports.listeners.append(_listen)


def _listen(log: Log, new: Sequence[events.Event]) -> None:
    """Note a call's effect, whether a person was asked about it, and how it ended.

    A call that asks, calls or delegates from inside counts as a write, whatever its tool declares.
    """
    if log.session.mode != Mode.GATEWAY:
        return
    calls = GatewayCall.objects.filter(session=log.session)
    for event in new:
        match payload := event.payload:
            case events.CallStarted():
                calls.filter(call_id=payload.call_id, effect="").update(effect=payload.effect)
            case events.CallRequested():
                calls.filter(call_id=payload.parent_id).update(effect="write")
            case events.InterruptOpened(call_id=str()):
                calls.filter(call_id=payload.call_id).update(was_asked=True)
            case events.CallFinished():
                calls.filter(call_id=payload.call_id).update(
                    outcome=payload.outcome, finished_seq=event.seq, finished_at=event.at
                )
