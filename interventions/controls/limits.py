"""Counts calls towards an allow rule's `limit`."""

from datetime import timedelta

from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.sdk import jsontext
from interventions.models import RuleUse
from interventions.policy.rules import Rule
from sessions.models import Session


def use(session: Session, call_id: str, rule: Rule) -> bool:
    """Count the call if the limit has room for it. A call that comes again counts once."""
    assert rule.limit is not None
    since = clock.now() - timedelta(seconds=rule.limit.seconds)
    key = {"rule": rule.name, "counted_for": counted_for(session)}
    uses = RuleUse.objects.filter(**key, at__gt=since)
    chain.lock()  # or simultaneous calls would all see the same count
    if uses.filter(session=session, call_id=call_id).exists():
        return True
    if uses.count() >= rule.limit.count:
        return False
    RuleUse.objects.create(**key, session=session, call_id=call_id)
    return True


def counted_for(session: Session) -> str:
    """With no customer, a session's sub-agents share its count."""
    if session.customer_id:
        return jsontext.digest(session.customer_id)
    return str(session.root_id or session.id)
