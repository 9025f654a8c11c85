"""Circuit breakers for models and tools, shared by all workers through the database."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.runtime.backoff import Backoff
from interventions.controls import snapshot
from interventions.models import Breaker
from sessions.log import wake
from sessions.log.append import Log
from sessions.log.events import AgentReplied, CallFinished, Event, ModelFailed
from sessions.models import Mode, Session
from sessions.ports import Held

_RUN_HERE = (Mode.LIVE, Mode.GATEWAY)
_MAX_FAILURES = 5
_WINDOW_SECONDS = 60
_BACKOFF = Backoff.doubling(5, 300)


def open_now(*, by: Person) -> list[Breaker]:
    require(by, Permission.READ)
    opened = Breaker.objects.exclude(opened_at=None).order_by("opened_at")
    return [each for each in opened if concerns(each, by)]


def concerns(breaker: Breaker, person: Person) -> bool:
    """Return True if it failed in work that this person may see, or now holds some."""
    seen = person.visibility
    if seen.is_everything or any(map(seen.includes_agent, breaker.agents or ())):
        return True
    waiting = Session.objects.visible_to(person).filter(due_at__isnull=False)
    return waiting.filter(held_for=breaker.sentence).exists()


def hold(log: Log, scope: str, name: str) -> Held | None:
    """Return why and until when an open breaker stops this call, or None if it may go on.

    While a breaker is open, one session at a time is let through as a trial.
    """
    breaker = snapshot.of(log).breakers.get((scope, name))
    if breaker is None or breaker.retry_at is None or log.session.mode == Mode.OUTSIDE:
        return None
    if breaker.trial_session_id == log.session.id:
        return None
    if breaker.retry_at > clock.now():
        return Held(breaker.sentence, breaker.retry_at)
    return _try_trial(log, scope, name)


def listen(log: Log, events: Sequence[Event]) -> None:
    """Count the failures and successes of models and tools in these events.

    A `ToolError` is a deliberate answer from the tool, so it counts as neither.
    """
    for event in events:
        match payload := event.payload:
            case ModelFailed(transient=True):
                count_failure(log, Breaker.Scope.MODEL, payload.model)
            case AgentReplied(by="", partial=False):
                for name in _breakers_of_model(payload.model):
                    _count_success(log, Breaker.Scope.MODEL, name)
            case CallFinished(kind="tool", outcome="crashed" | "timeout"):
                count_failure(log, Breaker.Scope.TOOL, payload.tool)
            case CallFinished(kind="tool", outcome="ok", ms=int()):
                _count_success(log, Breaker.Scope.TOOL, payload.tool)


def count_failure(log: Log, scope: str, name: str) -> None:
    if log.session.mode not in _RUN_HERE:  # an outside program must not be able to stop our agents
        return
    now = clock.now()
    breaker = _locked(scope, name) or Breaker(scope=scope, name=name)
    breaker.agents = sorted({*(breaker.agents or ()), log.session.owning_agent})
    if breaker.opened_at is None:
        recent = [at for at in breaker.failures if now.timestamp() - at <= _WINDOW_SECONDS]
        breaker.failures = [*recent, now.timestamp()]
        if len(breaker.failures) > _MAX_FAILURES:
            breaker.opened_at, breaker.retry_at = now, now + _wait(breaker)
            _record("breaker.opened", breaker)
    elif breaker.trial_session_id == log.session.id:
        breaker.failed_trials += 1
        breaker.trial_session_id, breaker.retry_at = None, now + _wait(breaker)
    else:
        return  # this call began before the breaker opened
    breaker.save()
    snapshot.renew(log)


def _count_success(log: Log, scope: str, name: str) -> None:
    if log.session.mode not in _RUN_HERE or (scope, name) not in snapshot.last_read().breakers:
        return
    if breaker := _locked(scope, name):
        breaker.delete()
        if breaker.opened_at:
            _record("breaker.closed", breaker)
            transaction.on_commit(wake.release_holds, robust=True)
        snapshot.renew(log)


def _breakers_of_model(model: str) -> list[str]:
    """Return the names of the breakers that a success of this model closes.

    A list of fallback models has its own breaker, named "a or b", and works if either model does.
    """
    return [
        name for _, name in snapshot.last_read().breakers if model in (name, *name.split(" or "))
    ]


def _try_trial(log: Log, scope: str, name: str) -> Held | None:
    breaker = _locked(scope, name)
    if breaker is None or breaker.retry_at is None:
        return None
    if breaker.retry_at > clock.now():
        return Held(breaker.sentence, breaker.retry_at)
    # A trial may never report back, as when it stops for a person. Move `retry_at` on, so that
    # another session can then be the trial.
    breaker.trial_session_id, breaker.retry_at = log.session.id, clock.now() + _wait(breaker)
    breaker.save()
    snapshot.renew(log)
    return None


def _locked(scope: str, name: str) -> Breaker | None:
    chain.lock()
    return Breaker.objects.filter(scope=scope, name=name).first()


def _wait(breaker: Breaker) -> timedelta:
    return timedelta(seconds=_BACKOFF.after(breaker.failed_trials + 1))


def _record(action: str, breaker: Breaker) -> None:
    tool = breaker.name if breaker.scope == Breaker.Scope.TOOL else ""
    details = {"scope": breaker.scope, "failed_trials": breaker.failed_trials}
    chain.record(action, by=None, subject=breaker.name, tool=tool, details=details)
