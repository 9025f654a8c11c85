"""Grants, which let an approved tool run unasked for the rest of a session.

A grant covers one version of one tool in one session, within the limits that follow from the
approved call. It applies only where no rule asks or denies, and passes to no fork or sub-agent.
"""

from datetime import timedelta
from uuid import UUID

from django.db.models import prefetch_related_objects

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.problems import NotFound
from interventions import announcements, audit_entries, lookup
from interventions.controls import grant_limits
from interventions.controls.amounts import amounts
from interventions.models import Grant, Interrupt, Kind
from interventions.policy.terms import Terms
from sessions.models import Session, visible_sessions
from sessions.ports import Proposal

LASTS = timedelta(hours=8)

Bounds = dict[str, float]
_AFTER_THE_GIVER = "'s permission for this session"


def offer(interrupt: Interrupt) -> Bounds | None:
    """Return the largest numbers that a grant would allow, or None if none can be given."""
    if interrupt.kind != Kind.APPROVAL or not no_rule_asks(interrupt.terms):
        return None
    try:
        found = amounts(interrupt.shown_args or {}, interrupt.schema)
    except (ValueError, RecursionError):
        return None
    return {path: max(each, key=abs) for path, each in found.items()}


def limits(approved: Interrupt) -> dict[str, str]:
    """Describe in words what a grant on this request would let each argument be."""
    return dict(grant_limits.in_words(_limits(approved)))


def no_rule_asks(terms: Terms) -> bool:
    """Return True if the call waits only because no rule covers it.

    A call past an allow rule's limit or budget does not count, since the rule's author wanted a
    person to see it.
    """
    return not terms.rules and terms.code not in ("limit_reached", "budget_reached")


def give(interrupt: Interrupt, bounds: Bounds, by: Person) -> None:
    grant = Grant.objects.create(
        session=interrupt.session,
        interrupt=interrupt,
        tool=interrupt.tool,
        bounds=bounds,
        by=by,
        ends_at=clock.now() + LASTS,
    )
    shown = {"bounds": bounds, "limits": limits(interrupt), "ends_at": grant.ends_at.isoformat()}
    audit_entries.record("grant.given", interrupt, by=by, **shown)


def active(session_id: UUID) -> list[Grant]:
    """Return a session's grants that have not ended and whose givers could still decide."""
    grants = sql.select(
        Grant, "session_id = %s AND ends_at > %s ORDER BY id", session_id, clock.now()
    )
    prefetch_related_objects(grants, "by__user", "interrupt", "session")
    by_deciders = (grant for grant in grants if grant.by.may(Permission.DECIDE))
    return [grant for grant in by_deciders if grant.session.is_visible_to(grant.by)]


def as_a_rule(grant: Grant) -> str:
    """Return the name under which a grant allows calls, in the log and in the audit entries."""
    return f"{grant.by.name}{_AFTER_THE_GIVER}"


def giver_named_in(rule: str) -> str | None:
    return rule.removesuffix(_AFTER_THE_GIVER) if rule.endswith(_AFTER_THE_GIVER) else None


def covering(session: Session, proposal: Proposal) -> Grant | None:
    return next((grant for grant in active(session.id) if _covers(grant, proposal)), None)


def revoke(grant_id: int, *, by: Person) -> None:
    """End a grant. Anyone who decides requests may do so, since it only leads to more asking."""
    require(by, Permission.DECIDE)
    in_force = Grant.objects.filter(id=grant_id, ends_at__gt=clock.now())
    if grant := in_force.filter(visible_sessions(by.visibility, "session__")).first():
        with lookup.locked_for(grant.interrupt_id, by) as (_, interrupt):
            if in_force.update(ends_at=clock.now()):
                audit_entries.record("grant.revoked", interrupt, by=by, bounds=grant.bounds)
                announcements.changed("notes", interrupt.id)
                return
    raise NotFound("That permission has already ended.")


def _covers(grant: Grant, proposal: Proposal) -> bool:
    approved = grant.interrupt
    tool = (approved.tool, approved.tool_version, approved.schema)
    if tool != (proposal.tool, proposal.tool_version, proposal.schema):
        return False
    return grant_limits.allows(_limits(approved), proposal.args)


def _limits(approved: Interrupt) -> grant_limits.Limit:
    return grant_limits.of_call(approved.args or {}, approved.schema, approved.secret)
