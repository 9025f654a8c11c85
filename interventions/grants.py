"""Approve, and allow this tool for the rest of this session.

A grant covers one version of one tool in one session, and no number larger than the approved call
had. It applies only where no rule asks or denies, and passes to no fork or sub-agent.
"""

from datetime import timedelta
from uuid import UUID

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import NotFound
from agentconsole.sdk.jsontext import JsonObject
from interventions import changes, lookup, trail
from interventions.amounts import amounts
from interventions.models import Grant, Interrupt, Kind
from interventions.policy.terms import Terms
from sessions.models import Session
from sessions.ports import Proposal

LASTS = timedelta(hours=8)

Bounds = dict[str, float]


def offer(interrupt: Interrupt) -> Bounds | None:
    """The bounds that a grant would have, or None if this request can give none."""
    if interrupt.kind != Kind.APPROVAL or not no_rule_asks(interrupt.terms):
        return None
    found = _amounts(interrupt.shown_args or {}, interrupt.schema)
    return None if found is None else {path: max(each, key=abs) for path, each in found.items()}


def no_rule_asks(terms: Terms) -> bool:
    """A call past an allow rule's limit is one that the rule's author wanted a person to see."""
    return not terms.rules and terms.code != "limit_reached"


def give(interrupt: Interrupt, bounds: Bounds, by: Person) -> None:
    grant = Grant.objects.create(
        session=interrupt.session,
        interrupt=interrupt,
        tool=interrupt.tool,
        bounds=bounds,
        by=by,
        ends_at=clock.now() + LASTS,
    )
    trail.record("grant.given", interrupt, by=by, bounds=bounds, ends_at=grant.ends_at.isoformat())


def active(session_id: UUID) -> list[Grant]:
    """A grant also ends with its giver's right to decide."""
    current = Grant.objects.filter(session_id=session_id, ends_at__gt=clock.now())
    grants = current.select_related("by__user", "interrupt").order_by("id")
    return [grant for grant in grants if grant.by.may(Permission.DECIDE)]


def covering(session: Session, proposal: Proposal) -> Grant | None:
    return next((grant for grant in active(session.id) if _covers(grant, proposal)), None)


def revoke(grant_id: int, *, by: Person) -> None:
    """Anyone who decides requests may, since it only leads to more asking."""
    require(by, Permission.DECIDE)
    in_force = Grant.objects.filter(id=grant_id, ends_at__gt=clock.now())
    if grant := in_force.first():
        with lookup.locked(grant.interrupt_id) as (_, interrupt):
            if in_force.update(ends_at=clock.now()):
                trail.record("grant.revoked", interrupt, by=by, bounds=grant.bounds)
                changes.changed("notes", interrupt.id)
                return
    raise NotFound("That permission has already ended.")


def _covers(grant: Grant, proposal: Proposal) -> bool:
    approved = grant.interrupt
    if (approved.tool, approved.tool_version, approved.schema) != (
        proposal.tool,
        proposal.tool_version,
        proposal.schema,
    ):
        return False
    # Nobody saw a secret, so nobody can have bounded it.
    if any(proposal.args.get(name) != approved.args.get(name) for name in approved.secret):
        return False
    found = _amounts(approved.shown(proposal.args) or {}, proposal.schema)
    if found is None or not grant.bounds.keys() >= found.keys():
        return False
    # A bounded argument that is left out, or null, may well mean "all of it".
    if any("[]" not in path and path not in found for path in grant.bounds):
        return False
    return all(
        min(0, grant.bounds[path]) <= number <= max(0, grant.bounds[path])
        for path, numbers in found.items()
        for number in numbers
    )


def _amounts(args: JsonObject, schema: JsonObject) -> dict[str, list[float]] | None:
    try:
        return amounts(args, schema)
    except (ValueError, RecursionError):
        return None
