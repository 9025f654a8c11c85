"""Saves a change to the policy as a new version, in one transaction with its audit entry."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.display.spelling import nearest
from agentconsole.core.problems import Conflict, NotFound
from agentconsole.core.realtime import topics
from agentconsole.runtime.jsontext import JsonObject
from interventions.policy import catalog, differences, store
from interventions.policy.demotions import Demotion
from interventions.policy.differences import RuleChange
from interventions.policy.mistakes import BadRules
from interventions.policy.models import PolicyVersion, Proposal
from interventions.policy.proposals import opening, option
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Policy


@dataclass(frozen=True)
class Saved:
    version: int
    changes: list[RuleChange]  # empty if these rules were already in force
    proposal: int | None = None  # if this is set, the changes wait and `version` is the old one

    @property
    def summary(self) -> str:
        return differences.sum_up(self.changes)

    @property
    def outcome(self) -> str:
        """Say what came of the save, in a message for the person who made it."""
        if self.proposal:
            return f"Proposed: {self.summary}. {Proposal.objects.get(pk=self.proposal).outcome}"
        return f"{self.summary}. Version {self.version} is in force."


class Outdated(Conflict):
    """The version that a change was based on is no longer in force."""


def check(rules: Sequence[Rule], *, accepted: Sequence[Rule] = ()) -> None:
    """Raise `BadRules` unless these rules can be saved.

    The names in `accepted` rules are not checked again: a tool that a deploy removed must not
    keep an admin from saving an unrelated rule during an incident.
    """
    parse_rules([rule.written() for rule in rules])
    kept = {rule.name for rule in rules if rule in accepted}
    if mistakes := [each for each in catalog.unknown_names(rules) if each.name not in kept]:
        raise BadRules(mistakes)


def save(
    rules: Sequence[Rule], *, by: Person | str, note: str = "", based_on: int | None = None
) -> Saved:
    """Replace all the rules, or propose to if a change needs two people.

    `based_on` is the version that the author started from.
    """
    if isinstance(by, Person):
        require(by, Permission.ADMINISTER)
    before = store.current()
    if based_on not in (None, before.version):
        raise _version_conflict()
    check(rules, accepted=before.rules)
    changes = differences.compare(before.rules, rules)
    if not changes:
        return Saved(before.version, [])
    with transaction.atomic():
        chain.lock()  # every new version, proposal and switch of the option takes it first
        if store.current().version != before.version:
            raise _version_conflict()
        if option.is_on():
            proposal = opening.propose_rules(before, rules, by=by, note=note)
            return Saved(before.version, changes, proposal.pk)
        put_in_force(before, rules, by, note.strip())
    return Saved(before.version + 1, changes)


def put_in_force(
    before: Policy,
    rules: Sequence[Rule],
    by: Person | str,
    note: str,
    proposal: Proposal | None = None,
) -> None:
    """Add the version that follows `before`. Call it under the audit chain's lock."""
    after = Policy(rules, before.version + 1, [each.following(rules) for each in before.demotions])
    _add_version(after, proposal.author if proposal else by, note)
    changes = differences.compare(before.rules, rules)
    details: JsonObject = {"summary": differences.sum_up(changes), "comment": note}
    details |= {"policy_version": after.version, **differences.for_audit(changes)}
    if proposal:
        details |= {"proposal": proposal.pk, "proposed_by": proposal.author}
    chain.record(
        "policy.changed", by=by, subject=f"Policy version {after.version}", details=details
    )


def roll_back(number: int, *, by: Person, based_on: int | None = None) -> Saved:
    """Put an earlier version's rules in force again, as a new version."""
    require(by, Permission.ADMINISTER)
    rules = store.rules_of(number)
    if not differences.compare((before := store.current()).rules, rules):
        return Saved(before.version, [])  # such as the second click of two
    return save(rules, by=by, note=f"Rolled back to version {number}", based_on=based_on)


def demote(rule: Rule, reason: str) -> None:
    """Make an allow rule ask instead. Call it under the audit chain's lock."""
    before = store.current()
    named = Demotion(names=frozenset([rule.name]), at=clock.now(), reason=reason)
    demotion = named.following([rule])
    others = [each for each in before.demotions if not each.is_about(rule)]
    _change_demotions(before, [*others, demotion], "rule.demoted", rule, chain.SYSTEM, reason)


@transaction.atomic
def reinstate(name: str, *, by: Person) -> Proposal | None:
    """Let a demoted rule allow again, or return a proposal to if a change needs two people."""
    require(by, Permission.ADMINISTER)
    chain.lock()
    before = store.current()
    rule = next((each for each in before.rules if each.name == name), None)
    if rule is None:
        hint = nearest(name, [each.name for each in before.rules], "rules")
        raise NotFound(f"No rule has that name. {hint}".strip())
    if name not in before.demoted:
        raise Conflict(f"The rule {name} is not demoted.")
    if option.is_on():
        return opening.propose_reinstating(before, rule, by=by)
    end_demotion(before, rule, by)
    return None


def end_demotion(before: Policy, rule: Rule, by: Person) -> None:
    """Call it under the audit chain's lock. The rule's earlier calls can no longer demote it."""
    ended = {"reinstated_at": clock.now()}
    demotions = [e.model_copy(update=ended) if e.is_about(rule) else e for e in before.demotions]
    _change_demotions(before, demotions, "rule.reinstated", rule, by)


def _change_demotions(
    before: Policy,
    demotions: Sequence[Demotion],
    action: str,
    rule: Rule,
    by: Person | str,
    reason: str = "",
) -> None:
    after = Policy(before.rules, before.version + 1, demotions)
    subject = f"{rule.name} {'asks instead' if rule.name in after.demoted else 'allows again'}"
    _add_version(after, by, f"{subject}. {reason}".strip())
    details = {"summary": reason, "rules": [rule.name], "policy_version": after.version}
    chain.record(action, by=by, subject=subject, details=details)


def _add_version(policy: Policy, by: Person | str, note: str) -> None:
    PolicyVersion.objects.create(
        number=policy.version,
        rules=[rule.written() for rule in policy.rules],
        demotions=[each.model_dump(mode="json") for each in policy.demotions],
        saved_by=by.name if isinstance(by, Person) else by,
        note=note,
    )
    topics.announce("policy")


def _version_conflict() -> Outdated:
    latest = PolicyVersion.objects.order_by("-number").first()
    who = f"{latest.saved_by} saved version {latest.number}" if latest else "The policy changed"
    return Outdated(f"{who} in the meantime. Look at that version, and make your change to it.")
