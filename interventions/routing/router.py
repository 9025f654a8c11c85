"""Gives a request to the least loaded person who may decide it.

Call these functions under the request's lock.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db.models import Count

from agentconsole.accounts.models import Person, with_team_access
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from interventions import announcements, audit_entries, authority
from interventions.models import Assignment, Interrupt, Notice, Presence
from interventions.models.interrupts import InterruptQuerySet
from interventions.notices import mailbox

# When a request opens, each of these returns the person who has reserved it, if any.
preferences: list[Callable[[Interrupt], Person | None]] = []


@dataclass
class Taker:
    """Someone who is available and under capacity."""

    presence: Presence
    load: int

    @property
    def person(self) -> Person:
        return self.presence.person

    @property
    def has_room(self) -> bool:
        return self.load < self.person.capacity


def route_new(interrupt: Interrupt) -> None:
    """Route a request that has just opened, and whose audit entry has locked the chain."""
    for preference in preferences:
        person = preference(interrupt)
        if person and not authority.unfit_assignee(person, interrupt):
            give(interrupt, person, Assignment.CLAIMED, summary=f"Reserved by {person.name}")
            mailbox.tell(
                [person],
                Notice.Kind.ASSIGNED,
                interrupt,
                "The request you reserved",
                interrupt.summary,
            )
            return
    route(interrupt, is_new=True)


def route(interrupt: Interrupt, *, quietly: bool = False, is_new: bool = False) -> Person | None:
    """Assign a request to the least loaded person who can take it, and return that person.

    A storm's requests are not routed, so that they are reviewed together and fill nobody's queue.
    """
    if interrupt.storm_id or interrupt.assignee_id:
        return None
    if not is_new:
        chain.lock()  # otherwise two requests could both take a person's last free place
    in_turn = sorted(takers(), key=_turn)
    chosen = next((taker for taker in in_turn if may_take(taker.person, interrupt)), None)
    if chosen is None:
        if not is_new:  # so that the searches which have passed it over look at it again
            interrupt.change(offered_at=clock.now())
        if in_turn and interrupt.terms.depend_on_the_time:
            offer_work_to()
        return None
    Presence.objects.filter(person=chosen.person).update(routed_at=clock.now())
    give(interrupt, chosen.person, Assignment.ROUTED, summary=f"Routed to {chosen.person.name}")
    if not quietly:
        mailbox.tell(
            [chosen.person], Notice.Kind.ASSIGNED, interrupt, "Routed to you", interrupt.summary
        )
    return chosen.person


def takers(among: Iterable[int] | None = None) -> list[Taker]:
    on_duty = Presence.objects.on_duty().select_related("person__user")
    people = list(on_duty if among is None else on_duty.filter(person_id__in=among))
    with_team_access(each.person for each in people)
    load = loads(each.person_id for each in people) if people else {}
    everyone = [Taker(each, load.get(each.person_id, 0)) for each in people]
    return [taker for taker in everyone if taker.has_room]


def loads(person_ids: Iterable[int], among: InterruptQuerySet | None = None) -> dict[int, int]:
    """Count the open requests that each of these people holds."""
    requests = Interrupt.objects.all() if among is None else among
    held = requests.open().filter(assignee__isnull=False, assignee__in=list(person_ids))
    return dict(held.values_list("assignee").annotate(Count("assignee")))


def may_take(person: Person, interrupt: Interrupt) -> bool:
    if person.id in interrupt.released_by or not person.works_on(interrupt.session.owning_agent):
        return False
    if interrupt.escalated_at and not handles_escalation(person, interrupt):
        return False
    return authority.unfit_assignee(person, interrupt) is None


def handles_escalation(person: Person, interrupt: Interrupt) -> bool:
    if not person.works_on(interrupt.session.owning_agent):
        return False
    if interrupt.escalated_to:
        return person.may(Permission.DECIDE) and authority.has_skill(person, interrupt.escalated_to)
    return person.may(Permission.SUPERVISE)


def give(
    interrupt: Interrupt,
    person: Person,
    how: Assignment,
    *,
    by: Person | None = None,
    summary: str = "",
    note: str = "",
) -> None:
    former = interrupt.assignee
    take_back(interrupt)
    interrupt.change(assignee=person, assignment=how)
    audit_entries.record(
        "interrupt.reassigned" if how == Assignment.ASSIGNED else "interrupt.assigned",
        interrupt,
        by=by,
        summary=summary,
        comment=note,
        **{"from": former and former.name, "to": person.name},
    )
    announcements.request_changed(interrupt)


def give_back(
    interrupt: Interrupt, *, by: Person | None = None, summary: str = "", note: str = ""
) -> None:
    former = interrupt.assignee
    take_back(interrupt)
    details = {"from": former and former.name, "summary": summary, "comment": note}
    audit_entries.record("interrupt.released", interrupt, by=by, **details)
    route(interrupt)


def take_back(interrupt: Interrupt) -> None:
    if interrupt.assignee_id:
        offer_work_to(interrupt.assignee_id)
        mailbox.withdraw(interrupt)
        interrupt.change(assignee=None, assignment="")
        announcements.request_changed(interrupt)


def offer_work_to(person_id: int | None = None) -> None:
    """Have the sweeper look through the waiting requests for one person, or for everyone."""
    chain.lock()  # rows of several people are otherwise locked in no fixed order
    present = Presence.objects.filter(available=True)
    (present.filter(person_id=person_id) if person_id else present).update(route_at=clock.now())


def _turn(taker: Taker) -> tuple[int, float]:
    routed_at = taker.presence.routed_at
    return taker.load, routed_at.timestamp() if routed_at else 0
