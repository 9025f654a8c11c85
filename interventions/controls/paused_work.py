"""Finds the work that a pause holds back, and the pause that an approval would wait for."""

from dataclasses import dataclass

from agentconsole.accounts.models import Person
from interventions.controls import snapshot
from interventions.models import Interrupt, Kind, Pause
from sessions.models import Session

_MAX_COUNTED = 1000
_MAX_NAMED = 5


@dataclass(frozen=True)
class PausedWork:
    count: int
    first: list[Session]  # those that have been on hold longest


def held_by(pause: Pause, *, by: Person) -> PausedWork:
    """Return the sessions that wait for this pause. Outside agents wait in their own process."""
    waiting = Session.objects.visible_to(by).without_rehearsals().filter(due_at__isnull=False)
    columns = ("agent", "root_agent", "title", "customer_id", "customer_name")
    found = waiting.filter(held_for=pause.sentence).only(*columns).order_by("updated_at")
    # One person's pauses of the same tool for two teams have the same sentence.
    teams = snapshot.read().team_of_agent
    held = [
        each
        for each in found[:_MAX_COUNTED]
        if pause.applies_to(each.owning_agent, teams.get(each.owning_agent))
    ]
    return PausedWork(len(held), held[:_MAX_NAMED])


def pause_ahead(interrupt: Interrupt) -> Pause | None:
    """Return the pause that would hold this request's work, once it is decided."""
    if not interrupt.is_open or interrupt.kind == Kind.HAND_OVER:
        return None
    controls = snapshot.read().for_agent(interrupt.session.owning_agent)
    return controls.pause_holding(interrupt.agent, interrupt.tool)
