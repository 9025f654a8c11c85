"""A supervisor's switches for an incident: pause an agent or a tool, or suspend the allow rules."""

from datetime import timedelta

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.fields import storable
from agentconsole.core.problems import Invalid, NotFound
from interventions import notes
from interventions.controls import snapshot
from interventions.models import Pause
from sessions.log import wake
from sessions.log.append import Log
from sessions.ports import Held

# Resuming wakes the paused sessions at once. This interval only covers a lost wake.
_ASK_AGAIN = timedelta(seconds=30)
_LONGEST_NAME = 200


@transaction.atomic
def pause(scope: str, name: str = "", *, by: Person, note: str = "") -> Pause:
    """Pause an agent or a tool, or suspend the allow rules.

    Running calls finish. Under a pause, other calls wait, whether approved or not. Pausing twice is
    harmless.
    """
    require(by, Permission.SUPERVISE)
    name, note = _checked_name(scope, name, by), notes.checked_text(note, "note")
    chain.lock()
    paused, is_new = Pause.objects.get_or_create(
        scope=scope, name=name, defaults={"by": by, "note": note}
    )
    if is_new:
        _announce("pause.started", paused, by, note)
    return paused


@transaction.atomic
def resume(scope: str, name: str = "", *, by: Person) -> None:
    require(by, Permission.SUPERVISE)
    name = _checked_name(scope, name, by)
    chain.lock()
    paused = Pause.objects.filter(scope=scope, name=name).first()
    if paused is None:
        raise NotFound(f"Nothing to undo: {_subject(scope, name)} is not paused.")
    paused.delete()
    _announce("pause.ended", paused, by)
    transaction.on_commit(wake.release_holds, robust=True)


def in_force(*, by: Person) -> list[Pause]:
    require(by, Permission.READ)
    found = Pause.objects.select_related("by__user").order_by("-at")
    return [each for each in found if _is_visible(each.scope, each.name, by)]


def hold(log: Log, tool: str) -> Held | None:
    pauses = snapshot.of(log).pauses
    found = pauses.get((Pause.Scope.AGENT, log.session.agent)) or pauses.get(
        (Pause.Scope.TOOL, tool)
    )
    return Held(found.sentence, clock.now() + _ASK_AGAIN) if found else None


def _is_visible(scope: str, name: str, by: Person) -> bool:
    return scope != Pause.Scope.AGENT or by.visibility.includes_agent(name)


def _checked_name(scope: str, name: str, by: Person) -> str:
    if scope not in Pause.Scope.values:
        raise Invalid.field("scope", f"Must be one of {', '.join(Pause.Scope.values)}.")
    if scope == Pause.Scope.ALLOW_RULES:
        return ""
    name = storable(name).strip()
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid.field("name", f"Name the {scope}, in up to {_LONGEST_NAME} characters.")
    if not _is_visible(scope, name, by):
        raise NotFound(f"There is no agent {name}.")
    return name


def _subject(scope: str, name: str) -> str:
    return "the set of allow rules" if scope == Pause.Scope.ALLOW_RULES else f"the {scope} {name}"


def _announce(action: str, paused: Pause, by: Person, note: str = "") -> None:
    snapshot.renew()
    chain.record(
        action,
        by=by,
        subject=paused.name or "All allow rules",
        agent=paused.name if paused.scope == Pause.Scope.AGENT else "",
        tool=paused.name if paused.scope == Pause.Scope.TOOL else "",
        details={"scope": paused.scope, "comment": note},
    )
