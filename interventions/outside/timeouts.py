"""Ends the outside calls that a decision has closed, or whose outcome did not come in time.

No runner takes an outside session, so each has one job, due when its first call is.
"""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.db.models import Min

from agentconsole.core import clock, jobs
from agentconsole.core.models import Job
from agentconsole.core.problems import NotFound
from interventions.models import Interrupt
from interventions.outside.locked_call import LockedCall, locked_state
from interventions.outside.models import OutsideCall
from sessions.log.append import Log
from sessions.log.events import Event, InterruptResolved
from sessions.models import Mode, Status

DUE_CALLS = jobs.JobKind("outside.due_calls", lambda job: _settle(UUID(job.key)), max_attempts=None)


def listen(log: Log, events: Sequence[Event]) -> None:
    """Update an outside session's status, and mark the calls of closed requests as due.

    A listener cannot append, so the decision is applied after the commit, or by the sweeper.
    """
    session = log.session
    if session.mode != Mode.OUTSIDE:
        return
    payloads = (event.payload for event in events)
    resolved = [UUID(e.interrupt_id) for e in payloads if isinstance(e, InterruptResolved)]
    pending = OutsideCall.objects.filter(session=session, state=OutsideCall.State.PENDING)
    if resolved and pending.filter(latest__in=resolved).update(due_at=clock.now()):
        transaction.on_commit(lambda: _settle(session.id), robust=True)
    _schedule(session.id)
    log.update(status=_status(session.id))
    log.flush()


def _schedule(session_id: UUID) -> None:
    due_at = OutsideCall.objects.filter(session_id=session_id).aggregate(at=Min("due_at"))["at"]
    if due_at:
        jobs.enqueue(DUE_CALLS, Job(key=str(session_id), session_id=session_id, due_at=due_at))
    else:
        jobs.cancel(DUE_CALLS, str(session_id))


def _settle(session_id: UUID) -> None:
    with suppress(NotFound), locked_state(session_id) as (log, state):  # it may have been erased
        due = OutsideCall.objects.filter(session_id=session_id, due_at__lte=clock.now())
        for row in due.select_related("latest", "verdict"):
            call = LockedCall(log, state, row)
            if row.state == OutsideCall.State.RUNNING:
                call.time_out()
            else:
                OutsideCall.objects.filter(id=row.id).update(due_at=None)
                call.apply_decision()
        _schedule(session_id)


def _status(session_id: UUID) -> Status:
    """Return an outside session's status.

    A call that is approved but not started counts as idle. It may never be claimed, and must not
    keep its session from being erased.
    """
    if Interrupt.objects.open().filter(session_id=session_id).exists():
        return Status.WAITING
    running = OutsideCall.objects.filter(session_id=session_id, state=OutsideCall.State.RUNNING)
    return Status.RUNNING if running.exists() else Status.IDLE
