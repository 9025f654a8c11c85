"""Asks a session, and the sub-agents at work for it, to end their turns."""

from sessions import ports
from sessions.log.append import Log, locked_log
from sessions.log.events import StopReason, StopRequested
from sessions.models import Mode, Status

_WITHDRAWN = {
    "cancelled": "The turn was stopped.",
    "preempted": "The conversation has moved on.",
}


def stop(log: Log, reason: StopReason, by: str) -> None:
    """Ask a session and its busy sub-agents to stop.

    Their requests close in this transaction, so a later decision is refused.
    """
    log.append(StopRequested(reason=reason, by=by))
    if log.session.mode != Mode.REHEARSAL:
        ports.gate().close(log, reason=_WITHDRAWN[reason], by=by or None)
    busy = log.session.children.filter(status__in=(Status.RUNNING, Status.WAITING))
    for child_id in busy.values_list("id", flat=True):
        with locked_log(child_id) as child:
            stop(child, reason, by)
