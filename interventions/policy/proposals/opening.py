"""Stores a change as a proposal, in place of making it."""

from collections.abc import Sequence

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.audit.chain import COMMAND_LINE
from agentconsole.core.realtime import topics
from agentconsole.runtime.jsontext import JsonObject
from interventions.policy import differences, store
from interventions.policy.models import Proposal
from interventions.policy.proposals import option, signers
from interventions.policy.proposals.signals import proposal_changed
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Policy


def propose_rules(
    before: Policy, rules: Sequence[Rule], *, by: Person | str, note: str
) -> Proposal:
    """Call it under the audit chain's lock, as `changes.save` does."""
    changes = differences.compare(before.rules, rules)
    proposal = Proposal(
        kind=Proposal.Kind.RULES,
        based_on=before.version,
        rules=[rule.written() for rule in rules],
        summary=differences.sum_up(changes),
    )
    return _open(proposal, by, note, **differences.for_audit(changes))


def propose_reinstating(before: Policy, rule: Rule, *, by: Person) -> Proposal:
    """Call it under the audit chain's lock, as `changes.reinstate` does."""
    proposal = Proposal(
        kind=Proposal.Kind.REINSTATE,
        based_on=before.version,
        rules=[rule.written()],
        summary=f"Let the demoted rule {rule.name} allow again",
    )
    return _open(proposal, by, "", rules=[rule.name])


@transaction.atomic
def propose_turning_off(*, by: Person | str, note: str = "") -> Proposal | None:
    """Return None if the option is off already."""
    if isinstance(by, Person):
        require(by, Permission.ADMINISTER)
    chain.lock()
    if not option.is_on():
        return None
    summary = "Let one admin change the policy alone"
    version = store.current().version
    return _open(Proposal(kind=Proposal.Kind.TURN_OFF, based_on=version, summary=summary), by, note)


def announce(action: str, proposal: Proposal, by: Person | str, **details: object) -> None:
    """Write the audit entry of a step in a proposal's life, and tell people of it."""
    about: JsonObject = {"summary": proposal.summary, "proposed_by": proposal.author}
    chain.record(action, by=by, subject=f"Policy proposal {proposal.pk}", details=about | details)
    topics.announce("policy")
    proposal_changed.send(Proposal, proposal=proposal, by=by)


def _open(proposal: Proposal, by: Person | str, note: str, **details: object) -> Proposal:
    """Save the proposal. A second click, or a script that runs again, gets the first one back."""
    proposal.author, proposal.note = by.name if isinstance(by, Person) else by, note.strip()
    names = signers.names_behind(by)
    if isinstance(by, Person) and COMMAND_LINE not in names:
        proposal.signer, proposal.names = by, sorted(names)
    alike = Proposal.objects.open().filter(
        kind=proposal.kind, author=proposal.author, based_on=proposal.based_on
    )
    for earlier in alike:
        if earlier.rules == proposal.rules and (
            not proposal.signer or earlier.names == proposal.names
        ):
            return earlier
    proposal.save()
    announce("policy.proposed", proposal, by, comment=proposal.note, **details)
    return proposal
