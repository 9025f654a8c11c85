"""Draws writes for spot checks, once each, in the transaction that starts them."""

import secrets
from typing import Any
from uuid import UUID

from agentconsole.accounts.models import Person
from agentconsole.core.realtime import topics
from interventions.controls import grants, snapshot
from interventions.models import Decision
from interventions.policy import demotions
from interventions.quality.models import Basis, SpotCheck
from interventions.quality.spot_checks import as_it_stood, shares
from sessions.log.append import Log
from sessions.models import CallRecord
from sessions.ports import Allowed, Proposal

TOPIC = "spot-checks"

# The system's generator has no seed, so nobody can work out which call will be next.
dice = secrets.SystemRandom()


def draw(log: Log, proposal: Proposal, allowed: Allowed) -> None:
    """Put a write on the list by chance. One that is not drawn costs no query."""
    controls = snapshot.of(log)
    share = shares.share_for(allowed, controls)
    if dice.random() >= share:
        return
    call = CallRecord.objects.get(session=log.session, call_id=proposal.call_id)
    check = describe(
        call, allowed, call.interrupt_id, started_seq=call.started_seq, started_at=call.started_at
    )
    check.share = share
    if check.basis == Basis.RULE:
        rules = (rule for rule in controls.policy.deciding if rule.name == allowed.rule)
        check.rule_scope = next(map(demotions.scope_of, rules), "")
    if check.interrupt_id is None:
        check.shown = as_it_stood.columns(log, call, proposal)
    add(check)


def describe(
    call: CallRecord, allowed: Allowed, approved_in: UUID | None, **columns: Any
) -> SpotCheck:
    """Return an unsaved spot check of a call, which says what let the call run."""
    if approved_in:
        basis = Basis.DEADLINE if allowed.rule else Basis.APPROVAL
    else:
        basis = Basis.GRANT if grants.giver_named_in(allowed.rule or "") else Basis.RULE
    rule = allowed.rule or next(iter(allowed.asked_by), "")
    return SpotCheck(call=call, basis=basis, rule=rule, interrupt_id=approved_in, **columns)


def add(check: SpotCheck) -> None:
    """Save a new spot check, with everyone who had a part in letting its call run."""
    call = check.call
    decisions = Decision.objects.filter(
        interrupt__session=call.session_id, interrupt__call_id=call.call_id
    )
    deciders = set(decisions.values_list("by", flat=True))
    if check.basis == Basis.GRANT:
        givers = Person.objects.filter(user__username=grants.giver_named_in(check.rule))
        deciders |= set(givers.values_list("id", flat=True))
    check.save(force_insert=True)
    check.deciders.add(*deciders)
    topics.announce(TOPIC)
