"""A supervisor's switches for an incident: pause an agent or a tool, or suspend the allow rules."""

from datetime import timedelta
from typing import Any

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Team
from agentconsole.accounts.roles import Permission
from agentconsole.accounts.teams.lookup import find_teams
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.display.spelling import closest
from agentconsole.core.fields import storable
from agentconsole.core.problems import Forbidden, Invalid, NotFound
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
def pause(scope: str, name: str = "", *, by: Person, note: str = "", team: str = "") -> Pause:
    """Pause an agent or a tool, or suspend the allow rules.

    Running calls finish. Under a pause, other calls wait, whether approved or not. Pausing twice is
    harmless. A supervisor's pause covers their teams and an admin's all, unless `team` names one.
    """
    require(by, Permission.SUPERVISE)
    name, note = _checked_name(scope, name, by), notes.checked_text(note, "note")
    chain.lock()
    everywhere = not team and (by.sees_every_team or not Team.objects.exists())
    teams = _teams_to_pause(team, by) if not everywhere else set()
    for earlier in _visible(by, scope=scope, name=name):
        if earlier.everywhere or (not everywhere and teams <= set(earlier.teams.all())):
            return earlier
    paused = Pause.objects.create(scope=scope, name=name, by=by, note=note, everywhere=everywhere)
    paused.teams.set(teams)
    _announce("pause.started", paused, teams, by, note)
    return paused


@transaction.atomic
def resume(scope: str, name: str = "", *, by: Person, pause_id: int | None = None) -> None:
    """End the pauses of this agent or tool, or just one of them, for this person's teams."""
    require(by, Permission.SUPERVISE)
    name = _checked_name(scope, name, by)
    chain.lock()
    found = [each for each in _visible(by, scope=scope, name=name) if pause_id in (None, each.pk)]
    if not found:
        close = closest(name, [each.name for each in _visible(by, scope=scope)])
        hint = f" Did you mean {close!r}?" if close else ""
        raise NotFound(f"Nothing to undo: {_subject(scope, name)} is not paused.{hint}")
    if not (own := [each for each in found if may_resume(each, by)]):
        raise Forbidden(f"{found[0].sentence} That covers another team's work, so ask an admin.")
    for paused in own:
        teams = set(paused.teams.all())
        if _is_wholly_theirs(paused, by):
            paused.delete()
        else:
            teams = set(filter(by.sees_team, teams))
            paused.teams.remove(*teams)
        _announce("pause.ended", paused, teams, by)
    transaction.on_commit(wake.release_holds, robust=True)


def in_force(*, by: Person) -> list[Pause]:
    require(by, Permission.READ)
    return _visible(by)


def may_resume(paused: Pause, by: Person) -> bool:
    return by.may(Permission.SUPERVISE) and (
        _is_wholly_theirs(paused, by) or any(map(by.sees_team, paused.teams.all()))
    )


def team_names(paused: Pause, by: Person) -> list[str]:
    """Return the names of the pause's teams that this person may see."""
    return [each.name for each in paused.teams.all() if by.sees_team(each)]


def hold(log: Log, tool: str) -> Held | None:
    found = snapshot.of(log).pause_holding(log.session.agent, tool)
    return Held(found.sentence, clock.now() + _ASK_AGAIN) if found else None


def teams_changed(**signal: Any) -> None:
    """Apply the pauses afresh, since an agent may have moved into or out of a paused team."""
    snapshot.renew()
    transaction.on_commit(wake.release_holds, robust=True)


def _teams_to_pause(team: str, by: Person) -> set[Team]:
    return find_teams([team], "team", by=by) if team else set(by.teams.all())


def _visible(by: Person, **wanted: str) -> list[Pause]:
    found = Pause.objects.filter(**wanted).select_related("by__user").prefetch_related("teams")
    return [each for each in found.order_by("-at") if _is_visible(each, by)]


def _is_visible(paused: Pause, by: Person) -> bool:
    if paused.scope == Pause.Scope.AGENT:
        return by.visibility.includes_agent(paused.name)
    return not paused.team_ids or any(map(by.sees_team, paused.teams.all()))


def _is_wholly_theirs(paused: Pause, by: Person) -> bool:
    """Return True if ending the pause would release no work of a team that they are not on."""
    if by.sees_every_team:
        return True
    if paused.scope == Pause.Scope.AGENT and by.teams.filter(agents__name=paused.name).exists():
        return True
    if paused.everywhere:
        return by.visibility.is_everything
    return all(map(by.sees_team, paused.teams.all()))


def _checked_name(scope: str, name: str, by: Person) -> str:
    if scope not in Pause.Scope.values:
        raise Invalid.field("scope", f"Must be one of {', '.join(Pause.Scope.values)}.")
    if scope == Pause.Scope.ALLOW_RULES:
        return ""
    name = storable(name).strip()
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid.field("name", f"Name the {scope}, in up to {_LONGEST_NAME} characters.")
    if scope == Pause.Scope.AGENT and not by.visibility.includes_agent(name):
        raise NotFound(f"There is no agent {name}.")
    return name


def _subject(scope: str, name: str) -> str:
    return "the set of allow rules" if scope == Pause.Scope.ALLOW_RULES else f"the {scope} {name}"


def _announce(action: str, paused: Pause, teams: set[Team], by: Person, note: str = "") -> None:
    snapshot.renew()
    named = sorted(each.name for each in teams)
    chain.record(
        action,
        by=by,
        subject=paused.name or "All allow rules",
        agent=paused.name if paused.scope == Pause.Scope.AGENT else "",
        tool=paused.name if paused.scope == Pause.Scope.TOOL else "",
        details={"scope": paused.scope, "comment": note} | ({"teams": named} if named else {}),
    )
