"""What happened in a sandbox after the decision, short enough to set side by side."""

from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.sdk.operations import Outcome
from interventions import lookup
from interventions.insights.models import Rehearsal
from interventions.models import Action
from sessions.log import events
from sessions.log.reading import read_events
from sessions.models import Status


@dataclass(frozen=True)
class Step:
    kind: Literal["reply", "call"]
    text: str
    tool: str = ""
    outcome: Outcome | None = None  # "simulated" for a write


@dataclass(frozen=True)
class Rehearsed:
    id: UUID
    action: str
    by: str
    given: Any  # the new arguments, or the answer
    comment: str
    running: bool
    steps: list[Step]
    ending: events.TurnEnd | None
    detail: str
    tokens: int


def side_by_side(interrupt_id: lookup.InterruptId, *, by: Person) -> list[Rehearsed]:
    """Return the latest rehearsal of each action, for the request's current revision."""
    require(by, Permission.READ)
    interrupt = lookup.get_interrupt(interrupt_id, by)
    rows = Rehearsal.objects.filter(interrupt=interrupt, revision=interrupt.revision)
    latest = {row.action: row for row in rows.select_related("sandbox", "by__user").order_by("at")}
    return [rehearsed(latest[action]) for action in Action.values if action in latest]


def rehearsed(rehearsal: Rehearsal) -> Rehearsed:
    sandbox = rehearsal.sandbox
    steps: list[Step] = []
    tokens = 0
    finished: events.TurnFinished | None = None
    for event in read_events(sandbox.id, after=sandbox.forked_at or 0):
        match payload := event.payload:
            case events.AgentReplied():
                steps += [Step("reply", payload.text)] if payload.text else []
                tokens += payload.usage.total
            case events.ModelUsed():
                tokens += payload.usage.total
            case events.CallFinished() if payload.outcome != "cancelled":
                steps.append(Step("call", payload.tool_result, payload.tool, payload.outcome))
            case events.TurnFinished():
                finished = payload
    if finished and finished.text and Step("reply", finished.text) not in steps:
        steps.append(Step("reply", finished.text))  # a workflow's answer
    return Rehearsed(
        id=sandbox.id,
        action=rehearsal.action,
        by=rehearsal.by.name,
        given=rehearsal.given,
        comment=rehearsal.comment,
        running=finished is None and sandbox.status != Status.FAILED,
        steps=steps,
        ending=finished.reason if finished else None,
        detail=finished.detail if finished else sandbox.held_for,
        tokens=tokens,
    )
