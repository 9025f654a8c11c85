"""Says who may decide what. Decisions, batches, routing and reassignment all call `objection`."""

from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Forbidden
from interventions.models import Action, Interrupt, Kind


def objection(
    person: Person,
    interrupt: Interrupt,
    action: str,
    *,
    in_batch: bool = False,
    if_assigned: bool = False,
) -> str | None:
    """Return why this person may not take this action, or None if they may.

    A rule's terms apply to supervisors too. With `if_assigned`, the request counts as assigned to
    this person. A modification is checked twice: as `modify` with the current arguments, and as
    `approve` with the new ones.
    """
    terms = interrupt.terms
    if not person.user.is_active:
        return f"The account {person.name} is disabled."
    if not person.may(Permission.DECIDE):
        return f"The {person.role} role may not {Permission.DECIDE.value}."
    if not interrupt.is_visible_to(person):
        return f"{person.name} may not see this request."
    if missing := [skill for skill in terms.skills if not has_skill(person, skill)]:
        skills = f"{' and '.join(missing)} skill{'s' if len(missing) > 1 else ''}"
        return f"Deciding this takes the {skills}, which {person.name} does not have."
    if terms.not_starter and interrupt.session.started_by_id == person.id:
        return f"{person.name} started this session, so someone else must decide."
    if action == consent(interrupt):
        if person.name in interrupt.approvers:
            return f"{person.name} has already approved this. It needs another person."
        if terms.approvers and (
            unmet := terms.unmet_condition(interrupt.case, person, interrupt.secret)
        ):
            return unmet
    if in_batch and interrupt.kind == Kind.UNKNOWN_OUTCOME:
        return "An unknown outcome is settled on its own, never in a batch."
    if in_batch and terms.no_batch and action != Action.REJECT:
        return "The rule for this request forbids approving it in a batch."
    if in_batch and action != Action.REJECT and interrupt.context.second_opinion:
        return "A second opinion does not agree with this call. Open it, and decide it on its own."
    if if_assigned or interrupt.assignee_id in (None, person.id):
        return None
    if interrupt.assignee and not person.may(Permission.SUPERVISE):
        return f"This is assigned to {interrupt.assignee.name}. A supervisor can reassign it."
    return None


def require(person: Person, interrupt: Interrupt, action: str, *, in_batch: bool = False) -> None:
    if reason := objection(person, interrupt, action, in_batch=in_batch):
        raise Forbidden(reason)


def unfit_assignee(person: Person, interrupt: Interrupt) -> str | None:
    """Return why this person could not approve or answer the request if it were theirs."""
    return objection(person, interrupt, consent(interrupt), if_assigned=True)


def consent(interrupt: Interrupt) -> Action:
    """Return `answer` for a question, and `approve` for any other request.

    A rule's `approvals` and `approver` apply to this action.
    """
    return Action.ANSWER if interrupt.kind == Kind.QUESTION else Action.APPROVE


def has_skill(person: Person, skill: str) -> bool:
    return skill.casefold() in (each.casefold() for each in person.skills)


def lapsed_approvers(interrupt: Interrupt) -> list[str]:
    """Return those who approved this, and are now disabled or lack a role, skill or team."""
    if not interrupt.approvers:
        return []
    people = Person.objects.filter(user__username__in=interrupt.approvers).select_related("user")
    still_fit = {
        person.name
        for person in people
        if person.user.is_active
        and person.may(Permission.DECIDE)
        and interrupt.is_visible_to(person)
        and all(has_skill(person, skill) for skill in interrupt.terms.skills)
    }
    return [name for name in interrupt.approvers if name not in still_fit]
