"""Sends a request up to the supervisors, or to the skill that its rule names."""

from agentconsole.accounts.models import Person, with_team_access
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.sdk.operations import Priority
from interventions import announcements, audit_entries, authority
from interventions.events import InterruptEscalated
from interventions.models import PRIORITIES, Assignment, Interrupt, Notice
from interventions.notices import mailbox
from interventions.routing import router
from sessions.log.append import Log


def escalate(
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
    if former not in told and (by or not _stays_with_its_claimer(interrupt, told)):
        router.take_back(interrupt)
        router.route(interrupt, quietly=True)
    title = f"Escalated by {by.name}" if by else "Escalated at its deadline"
    mailbox.tell(
        told, Notice.Kind.ESCALATED, interrupt, title, f"{interrupt.summary}\n{note}".strip()
    )


def _stays_with_its_claimer(interrupt: Interrupt, told: list[Person]) -> bool:
    """Return True if taking a claimed or assigned request away would give it to nobody.

    A supervisor can decide it wherever it is. Anyone else who was told needs it to be free.
    """
    if interrupt.assignment not in (Assignment.CLAIMED, Assignment.ASSIGNED):
        return False
    fit = (each for each in told if not authority.unfit_assignee(each, interrupt))
    if not all(each.may(Permission.SUPERVISE) for each in fit):
        return False
    return not any(router.may_take(each.person, interrupt) for each in router.takers())
