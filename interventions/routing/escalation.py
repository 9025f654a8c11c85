"""Sends a request up to the supervisors, or to the skill that its rule names."""

from agentconsole.accounts.models import Person, with_team_access
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.sdk.operations import Priority
from interventions import announcements, audit_entries
from interventions.events import InterruptEscalated
from interventions.models import PRIORITIES, Interrupt, Notice
from interventions.notices import inbox
from interventions.routing import router
from sessions.log.append import Log


def raise_up(
    log: Log, interrupt: Interrupt, priority: Priority, *, by: Person | None, note: str = ""
) -> None:
    """Escalate a request: raise its priority, route it again and notify its new audience.

    The rule still says who may decide it.
    """
    former = interrupt.assignee
    people = with_team_access(person for person in Person.objects.all() if person != by)
    interrupt.escalated_to = interrupt.terms.escalate_to or ""
    told = [person for person in people if router.handles_escalation(person, interrupt)]
    if not told:  # nobody has the skill, so tell the supervisors
        interrupt.escalated_to = ""
        told = [person for person in people if router.handles_escalation(person, interrupt)]
    if not told:  # the team has no other supervisor, so tell the admins
        told = [person for person in people if person.may(Permission.ADMINISTER)]
    interrupt.change(
        escalated_at=clock.now(),
        escalated_to=interrupt.escalated_to,
        rank=min(interrupt.rank, PRIORITIES.index(priority)),
        released_by=[by.id] if by else [],
        storm=None,
    )
    event = InterruptEscalated(
        interrupt_id=str(interrupt.id), by=by.name if by else None, to=interrupt.escalated_to
    )
    log.append(event)
    audit_entries.record(
        "interrupt.escalated",
        interrupt,
        by=by,
        summary=event.describe(),
        comment=note,
        **{"from": former and former.name, "to": interrupt.escalated_to or "supervisors"},
    )
    announcements.request_changed(interrupt)
    if former not in told:
        router.take_back(interrupt)
        router.route(interrupt, quietly=True)
    title = f"Escalated by {by.name}" if by else "Escalated at its deadline"
    inbox.tell(
        told, Notice.Kind.ESCALATED, interrupt, title, f"{interrupt.summary}\n{note}".strip()
    )
