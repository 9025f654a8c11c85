"""Counts calls towards an allow rule's `limit`."""

from datetime import timedelta

from django.db.models import QuerySet

from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.runtime import jsontext
from interventions.models import RuleUse
from interventions.policy.rules import Rule
from sessions.models import Session


def use(session: Session, call_id: str, rule: Rule) -> bool:
    """Count the call and return True if the limit has room. A repeated call counts once."""
    if _is_counted(session, call_id, rule):
        return True
    if not has_room(session, rule):
        return False
    RuleUse.objects.create(
        rule=rule.name, counted_for=_counted_for(session), session=session, call_id=call_id
    )
    return True


def could_use(session: Session, call_id: str, rule: Rule) -> bool:
    """Return what `use` would in this transaction, and count nothing."""
    return _is_counted(session, call_id, rule) or has_room(session, rule)


def has_room(session: Session, rule: Rule) -> bool:
    return rule.limit is None or _uses(session, rule).count() < rule.limit.count


def count_for_customer(session: Session) -> None:
    """Count a session's earlier calls for the customer that it has just been given."""
    RuleUse.objects.filter(session=session).update(counted_for=_counted_for(session))


def _is_counted(session: Session, call_id: str, rule: Rule) -> bool:
    chain.lock()  # otherwise simultaneous calls would all see the same count
    return _uses(session, rule).filter(session=session, call_id=call_id).exists()


def _uses(session: Session, rule: Rule) -> QuerySet[RuleUse]:
    since = clock.now() - timedelta(seconds=rule.limit.seconds if rule.limit else 0)
    return RuleUse.objects.filter(counted_for=_counted_for(session), rule=rule.name, at__gt=since)


def _counted_for(session: Session) -> str:
    """Return the key that a limit is counted under: the customer, or else the root session."""
    if session.customer_id:
        return jsontext.digest(session.customer_id)
    return str(session.root_id or session.id)
